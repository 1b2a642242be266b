// A replacement for the CUDA Toolkit's bin2c. CLI11 cannot parse its syntax, in which `-st` and `-optf` are one option.
#include "commands.hpp"

#include <deque>

#include "embed/bin2c_writer.hpp"
#include "messages.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

constexpr const char* kBin2cHelp = R"(Prints a file as a C array, exactly as the CUDA Toolkit's bin2c does.
Usage: cubin-tool bin2c [OPTIONS] FILE

Options:
  -n,--name NAME              The array's name; default: imageBytes
  -t,--type TYPE              char (default), short, int or longlong
  -c,--const                  Make it const
  -st,--static                Make it static
  -l,--length                 Also define NAMELength, the number of elements
  -p,--padd BYTE,...          Append these bytes
  -s,--section '"NAME"'       Put it in this section; the quotes are part of the value
  -a,--alignment BYTES        Align it
  -stdint,--stdint            Write uint64_t for longlong
  -nvint,--nvint              Write nv_uint64 for longlong
  -optf,--options-file FILE   Read more arguments

`cubin-tool embed FILE -o NAME.h` writes a header that compiles ten times as fast.

Example:
  cubin-tool bin2c --const --name kernels --padd 0 kernels.ptx > kernels.h
)";

class Bin2c {
 public:
  explicit Bin2c(const Arguments& arguments) : pending_(arguments.begin(), arguments.end()) {}

  ExitCode run() {
    std::vector<std::string> inputs;
    while (!pending_.empty()) {
      const std::string word = take();
      if (!word.starts_with('-')) {
        inputs.push_back(word);
        continue;
      }
      const std::size_t equals = word.find('=');
      option_ = word.substr(0, equals);
      attached_value_ = equals != std::string::npos ? std::optional(word.substr(equals + 1)) : std::nullopt;
      if (is("-h", "--help")) return print_help(kBin2cHelp);
      if (is("-V", "--version")) return print_help("bin2c (cubin-tool) " CUBIN_VERSION "\n");
      apply_option();
      if (attached_value_) refuse("bin2c: {} takes no value", option_);
    }
    if (inputs.empty()) refuse("bin2c: there is no input file; see `cubin-tool bin2c --help`");
    if (inputs.size() > 1)
      refuse("bin2c takes one input, but got {}; `cubin-tool embed` takes many", joined(inputs, " and "));
    const InputFile file(inputs.front());
    OutputFile out("-");
    write_bin2c(file, format_, out);
    out.commit();
    return ExitCode::success;
  }

 private:
  [[nodiscard]] bool is(std::string_view short_form, std::string_view long_form) const {
    return option_ == short_form || option_ == long_form;
  }

  std::string take() {
    std::string word = std::move(pending_.front());
    pending_.pop_front();
    return word;
  }

  std::string value() {
    if (attached_value_) return *std::exchange(attached_value_, std::nullopt);
    if (pending_.empty()) refuse("bin2c: {} needs a value", option_);
    return take();
  }

  std::vector<std::string> values() {
    std::vector<std::string> items = split(value(), ',');
    std::erase(items, "");
    return items;
  }

  void apply_option() {
    if (is("-c", "--const")) {
      format_.is_const = true;
    } else if (is("-st", "--static")) {
      format_.is_static = true;
    } else if (is("-l", "--length")) {
      format_.has_length = true;
    } else if (is("-stdint", "--stdint")) {
      format_.uses_stdint = true;
    } else if (is("-nvint", "--nvint")) {
      format_.uses_nvint = true;
    } else if (is("-s", "--section")) {
      format_.section = value();
    } else if (is("-n", "--name")) {
      format_.name = value();
      if (!is_identifier(format_.name)) refuse("bin2c: the name `{}` is not a C identifier", format_.name);
    } else if (is("-t", "--type")) {
      format_.element_size =
          choice_of<unsigned>("bin2c: --type", value(), {{"char", 1}, {"short", 2}, {"int", 4}, {"longlong", 8}});
    } else if (is("-a", "--alignment")) {
      format_.alignment = in_context("bin2c", [&] { return embed::parse_alignment(value()); });
    } else if (is("-p", "--padd")) {
      for (const std::string& text : values()) add_padding(text);
    } else if (is("-optf", "--options-file")) {
      insert_options_files(values());
    } else {
      refuse("bin2c: there is no option {}; see `cubin-tool bin2c --help`", option_);
    }
  }

  void add_padding(const std::string& text) {
    const std::optional<std::uint64_t> byte = parse_c_integer(trimmed(text));
    if (!byte || *byte > 255) refuse("bin2c: --padd takes bytes from 0 to 255, not `{}`", text);
    format_.padding.push_back(static_cast<std::uint8_t>(*byte));
  }

  void insert_options_files(const std::vector<std::string>& paths) {
    constexpr int kMaxFiles = 1000;
    auto position = pending_.begin();
    for (const std::string& path : paths) {
      if (++files_read_ > kMaxFiles) refuse("{}: options files name each other in a circle", path);
      const Arguments words = read_arguments(path);
      position = pending_.insert(position, words.begin(), words.end()) + std::ssize(words);
    }
  }

  std::deque<std::string> pending_;
  std::string option_;
  std::optional<std::string> attached_value_;
  embed::Bin2cFormat format_;
  int files_read_ = 0;
};

}  // namespace

ExitCode run_bin2c(const Arguments& arguments) { return Bin2c(arguments).run(); }

}  // namespace cubin::tool
