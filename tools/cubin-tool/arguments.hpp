// Helpers that the command-line parsers share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnostic/suggestion.hpp"
#include "embed/placement.hpp"
#include "support/error.hpp"

namespace cubin::tool {

using Arguments = std::vector<std::string>;

/// The words of a file, split and unquoted as gcc does with a response file.
Arguments read_arguments(const std::string& path);

/// Replaces each `@FILE` with the file's words, unless a file has that very name. Adds the files to `files_read`.
Arguments expand_response_files(std::span<const std::string> arguments, std::vector<std::string>& files_read);

std::uint64_t parse_count(std::string_view option, const std::string& text, std::uint64_t least = 0);

/// "4096", "200MiB" or "1.5GB"
std::uint64_t parse_byte_count(std::string_view option, const std::string& text);

/// The value of --threshold as a fraction: 5% unless it is given.
double parse_threshold(const std::optional<std::string>& given, bool has_baseline);

/// The words that an option accepts, each with the value that it stands for.
template <typename Value>
using Choices = std::vector<std::pair<std::string_view, Value>>;

inline Choices<embed::Visibility> visibility_choices() {
  using enum embed::Visibility;
  return {{"hidden", hidden}, {"protected", protect}, {"default", by_default}};
}

/// Returns the value for `word`. The error for an unknown word names `option`, and suggests the closest choice.
template <typename Value>
Value choice_of(std::string_view option, std::string_view word, const Choices<Value>& choices) {
  std::vector<std::string> words;
  for (const auto& [name, value] : choices) {
    if (name == word) return value;
    words.emplace_back(name);
  }
  refuse("{} cannot be `{}`{}", option, word, suggestion(word, words, "choices"));
}

}  // namespace cubin::tool
