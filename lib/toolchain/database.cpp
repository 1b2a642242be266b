#include "toolchain/database.hpp"

#include <filesystem>

#include "compiler/nvcc_flags.hpp"
#include "json/value.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"
#include "toolchain/nvcc_command.hpp"
#include "toolchain/option_files.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;
using compiler::Flag;

/// Translates a -std value such as gnu++2a to one that NVRTC and nvcc know. Their latest is c++20.
std::string language_level(const std::string& given) {
  const std::string year = given.substr(given.rfind('+') + 1);
  if (year.starts_with('2')) return "c++20";
  return "c++" + (year == "1z" ? "17" : year);
}

/// Selects the flags of a build that affect the kernels.
class Selection {
 public:
  Selection(fs::path directory, bool is_for_amd) : directory_(std::move(directory)), is_for_amd_(is_for_amd) {}

  std::vector<std::string> from(std::vector<std::string> words) && {
    std::erase_if(words, [](const std::string& word) { return word == "-Xclang" || word == "-Xpreprocessor"; });
    const auto first_flag = std::find_if(words.begin(), words.end(), [](auto& word) { return word.starts_with('-'); });
    const bool is_nvcc = std::any_of(words.begin(), first_flag, [](auto& word) { return word.ends_with("nvcc"); });
    for (const Flag& flag : compiler::with_host_flags_first(compiler::parse_flags({first_flag, words.end()}))) {
      if (flag.role != Flag::Role::preprocessor) {
        add(flag);
        continue;
      }
      const std::string value = flag.value.value_or("");
      for (std::string& piece : is_nvcc ? compiler::split_at_commas(value) : std::vector{value})
        add_preprocessor_flag({flag.role, flag.name, std::move(piece)});
    }
    // NVRTC has only one list of directories.
    std::stable_partition(options_.begin(), options_.end(), [](auto& option) { return option.starts_with("-iquote"); });
    return std::move(options_);
  }

 private:
  void add(const Flag& flag) {
    const std::string value = flag.value.value_or("");
    if (flag.name == "-std") return options_.push_back("-std=" + language_level(value));
    if (is_for_amd_) return;
    if (flag.name == "-ccbin") {  // The build may have been on another machine.
      const std::string host_compiler = host_compiler_named(value, directory_);
      if (!value.empty() && find_program(host_compiler)) options_.push_back("-ccbin=" + host_compiler);
    } else if (flag.role == Flag::Role::device_code || flag.role == Flag::Role::nvcc_only) {
      options_.push_back(flag.text());
    } else if (flag.name == "-fgpu-flush-denormals-to-zero" || flag.name == "-fcuda-flush-denormals-to-zero") {
      options_.emplace_back("-ftz=true");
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

std::vector<std::string> words_of(const JsonFields& entry) {
  if (entry.find("arguments") != nullptr) return entry.required("arguments", read_string_list);
  return split_command(entry.required("command", read_text).value);
}

}  // namespace

std::vector<std::string> options_from_database(const std::string& database, const std::string& source,
                                               bool is_for_amd) {
  std::error_code unreadable;
  const fs::path path =
      fs::is_directory(database, unreadable) ? fs::path(database) / "compile_commands.json" : fs::path(database);
  const Json root = parse_json(InputFile(path), JsonLimits::none);
  const bool is_header =
      fs::path(source).extension().string().find('h') != std::string::npos && !source.ends_with(".hip");
  std::string hint = is_header ? "; a header has none, so name a file that includes it" : "";
  for (const Json& entry : as_list(root, "a compilation database")) {
    const JsonFields fields(entry, "an entry of a compilation database");
    const fs::path directory = path.parent_path() / fields.required("directory", read_text).value;
    const fs::path file = directory / fields.required("file", read_text).value;
    if (is_same_file(file, source)) {
      const std::vector<std::string> words = words_of(fields);
      return in_context(entry.where.text(),
                        [&] { return Selection(directory, is_for_amd).from(with_option_files(words, directory)); });
    }
    if (file.filename() == fs::path(source).filename()) hint = formatted("; it has one for {}", file.string());
  }
  refuse("{} has no entry for {}{}", path.string(), source, hint);
}

}  // namespace cubin::toolchain
