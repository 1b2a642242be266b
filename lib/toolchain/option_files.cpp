#include "toolchain/option_files.hpp"

#include <utility>

#include "compiler/nvcc_flags.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::toolchain {
namespace {

/// In a shell, most backslashes within quotes are plain text. In nvcc's files, single quotes are.
enum class Quoting : std::uint8_t { shell, gcc, nvcc };

std::vector<std::string> split_words(std::string_view text, Quoting quoting) {
  constexpr std::string_view kSpecialInDoubleQuotes = "\"$\\`";
  std::vector<std::string> words(1);
  char open_quote = 0;
  const auto can_be_escaped = [&](char c) {
    if (quoting != Quoting::shell || open_quote == 0) return true;
    return open_quote == '"' && kSpecialInDoubleQuotes.find(c) != std::string_view::npos;
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\' && at + 1 < text.size() && can_be_escaped(text[at + 1])) {
      words.back() += text[++at];
    } else if (open_quote != 0 && c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || (c == '\'' && quoting != Quoting::nvcc))) {
      open_quote = c;
    } else if (open_quote != 0 || !is_space(c)) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

/// A file counts toward the limits each time that it is named: a few that name each other often would multiply.
class OptionFiles {
 public:
  explicit OptionFiles(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::vector<std::string> expand(const std::vector<std::string>& words) && {
    add_words(words, 0);
    return std::move(expanded_);
  }

 private:
  static constexpr unsigned kMaxDepth = 16;
  static constexpr std::size_t kMaxFiles = 1000;
  static constexpr std::size_t kMaxMebibytes = 4;
  static constexpr std::size_t kMaxWords = 50'000;

  void add_words(const std::vector<std::string>& words, unsigned depth) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::string name = word->substr(0, word->find('='));
      if (word->starts_with('@')) {
        add_file(word->substr(1), Quoting::gcc, depth + 1);
      } else if ((name == "--options-file" || name == "-optf") && (name != *word || word + 1 != words.end())) {
        for (const std::string& file :
             compiler::split_at_commas(name != *word ? word->substr(name.size() + 1) : *++word))
          add_file(file, Quoting::nvcc, depth + 1);
      } else {
        if (expanded_.size() == kMaxWords) refuse("there are more than {} options, which is the limit", kMaxWords);
        expanded_.push_back(*word);
      }
    }
  }

  void add_file(const std::string& name, Quoting quoting, unsigned depth) {
    if (depth > kMaxDepth) refuse("the files of options include each other, or nest more than {} deep", kMaxDepth);
    const InputFile file(directory_ / name);
    bytes_read_ += file.text().size();
    if (++files_read_ > kMaxFiles || bytes_read_ > kMaxMebibytes << 20)
      refuse("{}: the files of options exceed the limit of {} files, or {} MiB in all", name, kMaxFiles, kMaxMebibytes);
    add_words(split_words(without_byte_order_mark(file.text()), quoting), depth);
  }

  std::filesystem::path directory_;
  std::vector<std::string> expanded_;
  std::size_t files_read_ = 0;
  std::size_t bytes_read_ = 0;
};

}  // namespace

std::vector<std::string> split_command(std::string_view command) { return split_words(command, Quoting::shell); }

std::vector<std::string> with_option_files(const std::vector<std::string>& words,
                                           const std::filesystem::path& directory) {
  return OptionFiles(directory).expand(words);
}

}  // namespace cubin::toolchain
