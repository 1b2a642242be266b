#include "arguments.hpp"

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
