#include "toolchain/database.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <filesystem>

#include "compiler/nvcc_flags.hpp"
#include "spec/fields.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;
using compiler::Flag;
using spec::Json;

std::vector<std::string> words_in(std::string_view command) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(without_byte_order_mark(command), saver, words);
  return {words.begin(), words.end()};
}

/// CMake keeps the include paths in files of options.
void add_with_option_files(const std::vector<std::string>& words, const fs::path& directory, unsigned depth,
                           std::vector<std::string>& into) {
  constexpr unsigned kMaxDepth = 16;
  if (depth > kMaxDepth) refuse("its files of options include each other");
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
      add_with_option_files(words_in(InputFile(directory / file).text()), directory, depth + 1, into);
  }
}

/// Takes from a build's flags those that bear on the kernels.
class Selection {
 public:
  Selection(fs::path directory, bool is_for_amd) : directory_(std::move(directory)), is_for_amd_(is_for_amd) {}

  std::vector<std::string> from(const std::vector<std::string>& words) && {
    const auto first_flag = std::find_if(words.begin(), words.end(), [](auto& word) { return word.starts_with('-'); });
    const bool is_nvcc = std::any_of(words.begin(), first_flag, [](auto& word) { return word.ends_with("nvcc"); });
    for (const Flag& flag : compiler::parse_flags({first_flag, words.end()})) {
      if (flag.role == Flag::Role::preprocessor && is_nvcc) {
        for (std::string& value : compiler::split_at_commas(flag.value.value_or("")))
          add_preprocessor_flag({flag.role, flag.name, std::move(value)});
      } else {
        add(flag);
      }
    }
    return std::move(options_);
  }

 private:
  void add(Flag flag) {
    if (flag.role == Flag::Role::preprocessor) return add_preprocessor_flag(flag);
    if (flag.name == "-std" && flag.value && flag.value->starts_with("gnu")) flag.value->replace(0, 3, "c");
    if (flag.name == "-Xcompiler") {
      for (const Flag& host_flag : compiler::host_flags_in(flag)) {
        if (host_flag.role == Flag::Role::preprocessor || host_flag.role == Flag::Role::unknown) add(host_flag);
      }
    } else if (is_for_amd_) {
      if (flag.name == "-std") options_.push_back(flag.text());
    } else if (flag.name == "-ccbin") {  // The build may have been on another machine.
      const std::string program = flag.value.value_or("");
      if (!program.empty() && find_program(program)) options_.push_back(flag.text());
    } else if (flag.role == Flag::Role::device_code || flag.role == Flag::Role::nvcc_only) {
      options_.push_back(flag.text());
    } else if (flag.name == "-fopenmp" || flag.name == "-pthread") {  // They define macros that headers ask for.
      options_.push_back("-Xcompiler=" + flag.name);
    }
  }

  void add_preprocessor_flag(Flag flag) {
    if (flag.value.value_or("").empty()) return;
    const fs::path path = directory_ / *flag.value;
    std::error_code unreadable;
    if (flag.is_directory() || (flag.name == "-include" && fs::exists(path, unreadable))) flag.value = path;
    if (flag.is_directory() && is_for_amd_) flag.name = "-I";
    options_.push_back(flag.text());
  }

  fs::path directory_;
  bool is_for_amd_;
  std::vector<std::string> options_;
};

std::string text_at(const Json& entry, std::string_view key) {
  const Json* const value = spec::as_object(entry, "each entry of a compilation database").find(key);
  if (value == nullptr) refuse_at(entry.where, "an entry of a compilation database needs the key `{}`", key);
  return spec::read_text(*value, key).value;
}

std::vector<std::string> words_of(const Json& entry) {
  const Json* const arguments = entry.find("arguments");
  if (arguments == nullptr) return words_in(text_at(entry, "command"));
  std::vector<std::string> words;
  for (const Json& word : spec::as_list(*arguments, "arguments"))
    words.push_back(spec::read_text(word, "a word").value);
  return words;
}

}  // namespace

std::vector<std::string> options_from_database(const std::string& database, const std::string& source,
                                               bool is_for_amd) {
  std::error_code unreadable;
  const fs::path path =
      fs::is_directory(database, unreadable) ? fs::path(database) / "compile_commands.json" : fs::path(database);
  const Json root = spec::parse_json(InputFile(path), spec::Size::any);
  std::string hint = "; a header has none, so name a file that includes it";
  for (const Json& entry : spec::as_list(root, "a compilation database")) {
    const fs::path directory = path.parent_path() / text_at(entry, "directory");
    const fs::path file = directory / text_at(entry, "file");
    if (is_same_file(file, source)) {
      std::vector<std::string> words;
      in_context(entry.where.text(), [&] { add_with_option_files(words_of(entry), directory, 0, words); });
      return Selection(directory, is_for_amd).from(words);
    }
    if (file.filename() == fs::path(source).filename()) hint = formatted("; it has one for {}", file.string());
  }
  refuse("{} has no entry for {}{}", path.string(), source, hint);
}

}  // namespace cubin::toolchain
