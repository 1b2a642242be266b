// A replacement for `objcopy -I binary`. It parses with getopt_long, as GNU's objcopy does, so that the abbreviations
// in scripts (`--input binary`) work too. An option that belongs to objcopy's other jobs is an error that names it.
#include <fnmatch.h>
#include <getopt.h>

#include <array>
#include <map>

#include "commands.hpp"
#include "embed/object_writer.hpp"
#include "messages.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

constexpr const char* kObjcopyHelp =
    R"(Turns a file into an object with the symbols of `objcopy -I binary`, and does none of objcopy's other jobs.
Usage: cubin-tool objcopy -I binary -O FORMAT [OPTIONS] INPUT OUTPUT

Options:
  -O,--output-target FORMAT            elf64-x86-64, elf64-littleaarch64, elf64-powerpcle, elf64-littleriscv, default
  -B,--binary-architecture ARCH        Needed only with -O elf64-little
  --rename-section .data=NAME[,FLAGS]  FLAGS without `readonly` make the data writable
  --set-section-flags NAME=FLAGS
  --set-section-alignment NAME=BYTES   NAME is the old name or the new; default: 16
  --add-section .note.GNU-stack=/dev/null
  --redefine-sym OLD=NEW, --redefine-syms FILE, --prefix-symbols PREFIX
  -N,--strip-symbol NAME, -L,--localize-symbol NAME, -G,--keep-global-symbol NAME
  -W,--weaken-symbol NAME, --weaken, -w,--wildcard
  --new-symbol-visibility default|hidden|protected
  @FILE                                Read more arguments

Unlike objcopy's, the data is read-only and aligned, a NUL follows it, and the stack stays non-executable.

Example:
  cubin-tool objcopy -I binary -O elf64-x86-64 kernels.cubin kernels.o
)";

enum LongOption : int {
  kAddSection = 256,
  kNoEffect,
  kPrefixSymbols,
  kRedefineSymbol,
  kRedefineSymbols,
  kRenameSection,
  kSetAlignment,
  kSetFlags,
  kVisibility,
  kWeakenAll,
};

constexpr const char* kShortOptions =
    "-:B:DF:G:I:K:L:N:O:R:W:ghpVvwXx";  // In order, and with errors left to the caller.
constexpr auto kOptions = std::to_array<option>({
    {"add-section", required_argument, nullptr, kAddSection},
    {"binary-architecture", required_argument, nullptr, 'B'},
    {"discard-all", no_argument, nullptr, kNoEffect},
    {"discard-locals", no_argument, nullptr, kNoEffect},
    {"enable-deterministic-archives", no_argument, nullptr, 'D'},
    {"globalize-symbol", required_argument, nullptr, kNoEffect},
    {"help", no_argument, nullptr, 'h'},
    {"input-format", required_argument, nullptr, 'I'},
    {"input-target", required_argument, nullptr, 'I'},
    {"keep-global-symbol", required_argument, nullptr, 'G'},
    {"keep-symbol", required_argument, nullptr, 'K'},
    {"localize-symbol", required_argument, nullptr, 'L'},
    {"new-symbol-visibility", required_argument, nullptr, kVisibility},
    {"output-format", required_argument, nullptr, 'O'},
    {"output-target", required_argument, nullptr, 'O'},
    {"prefix-symbols", required_argument, nullptr, kPrefixSymbols},
    {"preserve-dates", no_argument, nullptr, kNoEffect},
    {"redefine-sym", required_argument, nullptr, kRedefineSymbol},
    {"redefine-syms", required_argument, nullptr, kRedefineSymbols},
    {"remove-section", required_argument, nullptr, 'R'},
    {"rename-section", required_argument, nullptr, kRenameSection},
    {"section-alignment", required_argument, nullptr, kNoEffect},  // Only for Windows.
    {"set-section-alignment", required_argument, nullptr, kSetAlignment},
    {"set-section-flags", required_argument, nullptr, kSetFlags},
    {"strip-debug", no_argument, nullptr, 'g'},
    {"strip-symbol", required_argument, nullptr, 'N'},
    {"strip-unneeded", no_argument, nullptr, kNoEffect},
    {"target", required_argument, nullptr, 'F'},
    {"verbose", no_argument, nullptr, 'v'},
    {"version", no_argument, nullptr, 'V'},
    {"weaken", no_argument, nullptr, kWeakenAll},
    {"weaken-symbol", required_argument, nullptr, 'W'},
    {"wildcard", no_argument, nullptr, 'w'},
    {},
});

constexpr std::string_view kOldSection = ".data";
constexpr std::string_view kStackNote = ".note.GNU-stack";
constexpr std::string_view kOnlyJob = "this stands in only for `objcopy -I binary -O elf64-... INPUT OUTPUT`";

std::pair<std::string, std::string> split_assignment(std::string_view option, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
    refuse("{} {}: write NAME=VALUE", option, text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

embed::Target target_of(const std::string& format, const std::string& architecture) {
  if (format.empty()) refuse("-O is missing; {}", kOnlyJob);
  if (format == "default") return embed::host_target();
  if (format == "elf64-x86-64") return embed::parse_target("x86_64");
  if (format == "elf64-littleaarch64" || format == "elf64-aarch64") return embed::parse_target("aarch64");
  if (format == "elf64-powerpcle") return embed::parse_target("ppc64le");
  if (format == "elf64-littleriscv") return embed::parse_target("riscv64");
  if (format != "elf64-little")
    refuse("-O {} is not supported; the processor must be {}", format, embed::kProcessorNames);
  const std::string family = architecture.substr(0, architecture.find(':'));
  if (family.empty()) return embed::host_target();
  return embed::parse_target(choice_of<const char*>(
      "-B", family, {{"i386", "x86_64"}, {"aarch64", "aarch64"}, {"powerpc", "ppc64le"}, {"riscv", "riscv64"}}));
}

struct ObjcopyCommand {
  enum class Change : std::uint8_t { strip, keep, localize, weaken, keep_global };

  std::string input;
  std::string output;
  embed::Target target;
  embed::Placement placement;
  std::string prefix;
  std::map<std::string, std::string> new_names;
  std::multimap<Change, std::string> changes;  ///< Each change, with the symbol that it applies to.
  bool has_wildcards = false;
  bool weakens_all = false;
};

class ObjcopyParser {
 public:
  void apply(int code, const std::string& value) {
    using enum ObjcopyCommand::Change;
    switch (code) {
      case 1: files_.push_back(value); break;
      case 'I': input_format_ = value; break;
      case 'F': input_format_ = output_format_ = value; break;
      case 'O': output_format_ = value; break;
      case 'K': command_.changes.emplace(keep, value); break;
      case 'R':
        if (::fnmatch(value.c_str(), ".data", 0) == 0) refuse("-R {} would remove the data", value);
        break;
      case 'B': architecture_ = value; break;
      case 'G': command_.changes.emplace(keep_global, value); break;
      case 'L': command_.changes.emplace(localize, value); break;
      case 'N': command_.changes.emplace(strip, value); break;
      case 'W': command_.changes.emplace(weaken, value); break;
      case 'w': command_.has_wildcards = true; break;
      case kWeakenAll: command_.weakens_all = true; break;
      case kPrefixSymbols: command_.prefix = value; break;
      case kRedefineSymbol: command_.new_names.insert(split_assignment("--redefine-sym", value)); break;
      case kRedefineSymbols: read_new_names(value); break;
      case kRenameSection: rename_section(value); break;
      case kSetAlignment: alignments_.push_back(split_assignment("--set-section-alignment", value)); break;
      case kSetFlags: flags_.push_back(split_assignment("--set-section-flags", value)); break;
      case kVisibility: set_visibility(value); break;
      case kAddSection:
        if (split_assignment("--add-section", value).first != kStackNote)
          refuse("--add-section {} is not supported; {}", value, kOnlyJob);
        break;
      default: break;  // Such as --strip-debug: there is nothing to strip.
    }
  }

  ObjcopyCommand finish() {
    if (input_format_ != "binary") {
      refuse("{}; {}", input_format_.empty() ? "-I binary is missing" : "-I " + input_format_ + " is not supported",
             kOnlyJob);
    }
    command_.target = target_of(output_format_, architecture_);
    if (files_.empty() || files_.size() > 2)
      refuse("it takes an input and an output, but got {}", counted(files_.size(), "file"));
    command_.input = files_.front();
    command_.output = files_.back();  // Given one file, objcopy replaces it.
    for (const auto& [section, bytes] : alignments_) {
      if (is_data_section(section)) command_.placement.alignment = embed::parse_alignment(bytes);
    }
    for (const auto& [section, flags] : flags_) {
      if (is_data_section(section)) set_flags(flags);
    }
    return command_;
  }

 private:
  [[nodiscard]] bool is_data_section(const std::string& name) const {
    if (name == kOldSection || name == "*" || name == command_.placement.section) return true;
    if (name != kStackNote) refuse("there is no section {}; the data is in {}", name, kOldSection);
    return false;
  }

  void rename_section(const std::string& text) {
    const auto [old_name, rest] = split_assignment("--rename-section", text);
    if (old_name != kOldSection)
      refuse("--rename-section {}: there is no section {}; the data is in {}", text, old_name, kOldSection);
    const std::size_t comma = rest.find(',');
    std::string& name = command_.placement.section = rest.substr(0, comma);
    embed::check_section_name(name);
    command_.placement.is_writable = name.starts_with(kOldSection) || name.starts_with(".ldata");
    if (comma != std::string::npos) set_flags(rest.substr(comma + 1));
  }

  void set_flags(const std::string& text) {
    embed::Placement& placement = command_.placement;
    placement.is_writable = true;
    // A linker puts these among the program's own data, so objcopy makes them loaded whatever the flags say.
    placement.is_loaded = placement.section.empty();
    for (const char* name : {".data", ".rodata", ".ldata", ".lrodata"})
      placement.is_loaded |= placement.section.starts_with(name);
    for (const std::string& flag : split(lowercase(text), ',')) {
      if (flag == "readonly" || flag == "rom") {
        placement.is_writable = false;
      } else if (flag == "alloc") {
        placement.is_loaded = true;
      } else if (flag != "load" && flag != "noload" && flag != "data" && flag != "contents" && flag != "share") {
        refuse("the section flag `{}` is not supported; {}", flag, kOnlyJob);
      }
    }
  }

  void set_visibility(const std::string& word) {
    command_.placement.visibility = choice_of("--new-symbol-visibility", word, visibility_choices());
  }

  /// Lines of "OLD NEW", with `#` for comments.
  void read_new_names(const std::string& path) {
    for (const std::string& line : split(InputFile(path).text(), '\n')) {
      const std::string_view pair = trimmed(std::string_view(line).substr(0, line.find('#')));
      const std::size_t space = pair.find_first_of(" \t");
      if (pair.empty()) continue;
      if (space == std::string_view::npos) refuse("{}: `{}` has no new name after it", path, pair);
      command_.new_names.emplace(pair.substr(0, space), trimmed(pair.substr(space)));
    }
  }

  // Like objcopy's, the symbols are exported. Unlike those, one library's cannot replace another's.
  ObjcopyCommand command_ = [] {
    ObjcopyCommand command;
    command.placement.visibility = embed::Visibility::protect;
    return command;
  }();
  std::vector<std::string> files_;
  std::string input_format_;
  std::string output_format_;
  std::string architecture_;
  std::vector<std::pair<std::string, std::string>> alignments_;
  std::vector<std::pair<std::string, std::string>> flags_;
};

/// Returns nullopt after it has printed the help or the version.
std::optional<ObjcopyCommand> parse_words(Arguments words) {
  words.insert(words.begin(), "objcopy");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  const int count = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  ObjcopyParser parser;
  for (int code = 0; (code = ::getopt_long(count, argv.data(), kShortOptions, kOptions.data(), nullptr)) != -1;) {
    const std::string& word = words[static_cast<std::size_t>(optind) - 1];
    if (code == ':') refuse("{} needs a value", word);
    if (code == '?') {
      refuse("{} is not supported; {}", optopt > 0 && optopt < kAddSection ? formatted("-{:c}", optopt) : word,
             kOnlyJob);
    }
    if (code == 'h' || code == 'V') {
      print_help(code == 'h' ? kObjcopyHelp : "objcopy (cubin-tool) " CUBIN_VERSION "\n");
      return std::nullopt;
    }
    parser.apply(code, optarg != nullptr ? optarg : "");
  }
  for (const std::string& file : std::span(words).subspan(static_cast<std::size_t>(optind)))
    parser.apply(1, file);  // After `--`.
  return parser.finish();
}

using Change = ObjcopyCommand::Change;

/// GNU's objcopy knows a renamed symbol by its new name, and LLVM's by its old one. Either will do.
bool is_asked(const ObjcopyCommand& command, Change change, const std::string& old_name, const std::string& new_name) {
  bool is_listed = false;
  for (auto [entry, end] = command.changes.equal_range(change); entry != end; ++entry) {
    const bool is_exception = command.has_wildcards && entry->second.starts_with('!');
    const std::string pattern = entry->second.substr(is_exception ? 1 : 0);
    const auto matches = [&](const std::string& name) {
      return command.has_wildcards ? ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0 : pattern == name;
    };
    if (!matches(old_name) && !matches(new_name)) continue;
    if (is_exception) return false;
    is_listed = true;
  }
  return is_listed;
}

void apply_changes(const ObjcopyCommand& command, embed::Symbol& symbol) {
  const std::string old_name = symbol.name;
  const auto renamed = command.new_names.find(old_name);
  symbol.name = command.prefix + (renamed != command.new_names.end() ? renamed->second : old_name);
  const auto asks = [&](Change change) { return is_asked(command, change, old_name, symbol.name); };
  if (command.weakens_all || asks(Change::weaken)) symbol.binding = embed::Binding::weak;
  if (asks(Change::localize) || (command.changes.contains(Change::keep_global) && !asks(Change::keep_global))) {
    symbol.binding = embed::Binding::local;
  }
  if (asks(Change::strip) && !asks(Change::keep)) symbol.name.clear();
}

/// GNU's objcopy is silent here, and the link fails later. The usual cause is a path that is not spelled as the script
/// expects.
void warn_of_unused_names(const ObjcopyCommand& command, const embed::Blob& blob) {
  for (const auto& [old_name, new_name] : command.new_names) {
    if (old_name == blob.start.name || old_name == blob.end.name || old_name == blob.size.name) continue;
    print_warning(formatted("there is no symbol {} to rename; those of {} are like {}", old_name, command.input,
                            blob.start.name));
  }
}

}  // namespace

ExitCode run_objcopy(const Arguments& arguments) {
  std::vector<std::string> response_files;
  const auto parsed =
      in_context("objcopy", [&] { return parse_words(expand_response_files(arguments, response_files)); });
  if (!parsed) return ExitCode::success;
  const ObjcopyCommand& command = *parsed;
  embed::Blob blob =
      embed::Blob::named(InputFile(command.input), embed::underscored(command.input), embed::Scheme::objcopy);
  warn_of_unused_names(command, blob);
  for (embed::Symbol* symbol : blob.symbols()) apply_changes(command, *symbol);
  const std::span blobs(&blob, 1);
  embed::check_distinct(blobs);

  OutputFile out(command.output);
  write_object(blobs, command.placement, command.target, out);
  out.commit();
  if (const auto advice = embed::advice_on_size(blobs)) print_warning(formatted("{}: {}", command.output, *advice));
  return ExitCode::success;
}

}  // namespace cubin::tool
