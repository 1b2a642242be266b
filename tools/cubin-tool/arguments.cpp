#include "arguments.hpp"

#include <cmath>

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>
#include <unistd.h>

#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

void expand_into(Arguments& expanded, std::span<const std::string> arguments, std::vector<std::string>& files_read,
                 int depth) {
  constexpr int kMaxDepth = 16;
  for (const std::string& argument : arguments) {
    if (!argument.starts_with('@') || ::access(argument.c_str(), F_OK) == 0) {
      expanded.push_back(argument);
      continue;
    }
    const std::string path = argument.substr(1);
    if (depth == kMaxDepth) refuse("{}: response files name each other in a circle, or {} deep", path, kMaxDepth);
    files_read.push_back(path);
    expand_into(expanded, read_arguments(path), files_read, depth + 1);
  }
}

/// As GNU's tools have it: K and KiB are 1024, and KB is 1000.
std::optional<double> bytes_in_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmg").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "ib" || rest == "b")) return std::nullopt;
  return std::pow(rest == "b" ? 1000 : 1024, prefix + 1);
}

}  // namespace

Arguments read_arguments(const std::string& path) {
  const InputFile file(path);
  const std::string_view text = without_byte_order_mark(file.text());
  if (text.find('\0') != std::string_view::npos)
    refuse("{}: this should list arguments, but it is not plain text", path);
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

Arguments expand_response_files(std::span<const std::string> arguments, std::vector<std::string>& files_read) {
  Arguments expanded;
  expand_into(expanded, arguments, files_read, 0);
  return expanded;
}

std::uint64_t parse_count(std::string_view option, const std::string& text, std::uint64_t least) {
  const std::optional<std::uint64_t> count = parse_unsigned(text);
  if (!count) refuse("{} takes a whole number, not `{}`", option, text);
  if (*count < least) refuse("{} takes {} or more, not {}", option, least, *count);
  return *count;
}

std::uint64_t parse_byte_count(std::string_view option, const std::string& text) {
  double number = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  const std::optional<double> unit = bytes_in_unit(lowercase(trimmed(end)));
  if (!unit || !(number >= 0 && number * *unit < 0x1p63))
    refuse("{} takes a size such as 4096, 200MiB or 1.5GB, not `{}`", option, text);
  return static_cast<std::uint64_t>(std::llround(number * *unit));
}

double parse_threshold(const std::optional<std::string>& given, bool has_baseline) {
  if (given && !has_baseline) refuse("--threshold goes with --baseline");
  std::string text = given.value_or("5");
  if (text.ends_with('%')) text.pop_back();
  double percent = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
  if (end != text.data() + text.size() || !(percent >= 0))
    refuse("--threshold takes a percentage such as 5%, not `{}`", *given);
  return percent / 100;
}

}  // namespace cubin::tool
