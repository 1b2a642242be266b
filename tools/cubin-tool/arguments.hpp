// What the parsers of command lines share.
#pragma once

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

/// Replaces each `@FILE` with the file's words, unless a file is really named so. Adds the files to `files_read`.
Arguments expand_response_files(std::span<const std::string> arguments, std::vector<std::string>& files_read);

/// The value that `word`, given to `option`, stands for.
template <typename Value>
Value choice_of(std::string_view option, std::string_view word,
                std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::vector<std::string> words;
  for (const auto& [name, value] : choices) {
    if (name == word) return value;
    words.emplace_back(name);
  }
  refuse("{} cannot be `{}`{}", option, word, suggestion(word, words, "choices"));
}

embed::Visibility visibility_named(std::string_view option, const std::string& word);

}  // namespace cubin::tool
