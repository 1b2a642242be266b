#include "toolchain/option_files.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include "compiler/nvcc_flags.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::toolchain {
namespace {

void add_with_option_files(const std::vector<std::string>& words, const std::filesystem::path& directory,
                           unsigned depth, std::vector<std::string>& into) {
  constexpr unsigned kMaxDepth = 16;
  if (depth > kMaxDepth) refuse("the files of options include each other");
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    std::vector<std::string> files;
    if (word->starts_with('@')) {
      files = {word->substr(1)};
    } else if ((name == "--options-file" || name == "-optf") && (name != *word || word + 1 != words.end())) {
      files = compiler::split_at_commas(name != *word ? word->substr(name.size() + 1) : *++word);
    } else {
      into.push_back(*word);
    }
    for (const std::string& file : files)
      add_with_option_files(split_command(InputFile(directory / file).text()), directory, depth + 1, into);
  }
}

}  // namespace

std::vector<std::string> split_command(std::string_view command) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(without_byte_order_mark(command), saver, words);
  return {words.begin(), words.end()};
}

std::vector<std::string> with_option_files(const std::vector<std::string>& words,
                                           const std::filesystem::path& directory) {
  std::vector<std::string> expanded;
  add_with_option_files(words, directory, 0, expanded);
  return expanded;
}

}  // namespace cubin::toolchain
