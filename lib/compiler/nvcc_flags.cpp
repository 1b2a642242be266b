#include "compiler/nvcc_flags.hpp"

#include <array>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

using Role = Flag::Role;

// An entry is the short spelling; then `|` and the long spelling, unless that only adds a dash; then `=` if the flag
// takes a value.
constexpr auto kFlagsByRole = std::to_array<std::pair<Role, std::string_view>>({
    {Role::preprocessor, "-isystem|--system-include= -idirafter= -iquote="},
    {Role::device_code,
     "-std= -G|--device-debug -lineinfo|--generate-line-info -dopt= -Ofc|--Ofast-compile= -use_fast_math -ftz= "
     "-prec-div= -prec-sqrt= -fmad= -maxrregcount= -extra-device-vectorization -restrict -Xptxas|--ptxas-options= "
     "-device-stack-protector= -jtd|--jump-table-density= -w|--disable-warnings -diag-suppress= -diag-warn= "
     "-diag-error= -Wno-deprecated-gpu-targets"},
    {Role::per_build,
     "-arch|--gpu-architecture= -rdc|--relocatable-device-code= -dc|--device-c -dw|--device-w "
     "-dlto|--dlink-time-opt -ewp|--extensible-whole-program -Werror="},
    {Role::nvcc_only,
     "-expt-relaxed-constexpr -extended-lambda -expt-extended-lambda -Xcompiler|--compiler-options= -Xcudafe= -Xcicc= "
     "-ccbin|--compiler-bindir= -allow-unsupported-compiler -default-stream= -ftemplate-depth= "
     "-ftemplate-backtrace-limit= -noeh|--no-exceptions -nohdinitlist|--no-host-device-initializer-list "
     "-nohdmoveforward|--no-host-device-move-forward -Wno-deprecated-declarations "
     "-static-global-template-stub= -src-in-ptx|--source-in-ptx -keep-device-functions "
     "-Wmissing-launch-bounds -Wdefault-stream-launch"},
    {Role::nvrtc_only,
     "-default-device|--device-as-default-execution-space -device-int128 -device-float128 -no-cache -minimal -pch "
     "-builtin-move-forward= -builtin-initializer-list= -no-source-include"},
    {Role::ignored,
     "-c|--compile -cubin -fatbin -ptx -shared -o|--output-file= -x= -O|--optimize= -g|--debug -m64 -m|--machine= "
     "-gencode|--generate-code= -code|--gpu-code= -l|--library= -L|--library-path= -cudart= -cudadevrt= "
     "-Xlinker|--linker-options= -Xnvlink|--nvlink-options= -Xfatbin= -compress-mode= -no-compress -t|--threads= "
     "-MD|--generate-dependencies-with-compile -MMD|--generate-nonsystem-dependencies-with-compile "
     "-MP|--generate-dependency-targets -MF|--dependency-output= -MT|--dependency-target-name= -keep -keep-dir= "
     "-save-temps -v|--verbose -res-usage|--resource-usage -Wreorder -Wext-lambda-captures-this "
     "-forward-unknown-to-host-compiler -forward-unknown-to-host-linker -forward-unknown-opts -use-local-env "
     "-odir|--output-directory= -objtemp|--objdir-as-tempdir -arbin|--archiver-binary= -Xarchive|--archive-options= "
     "-nodlink|--no-device-link -hls|--host-linker-script= -pg|--profile -jobserver "
     "-device-entity-has-hidden-visibility= -fPIC -Wall -Wextra"},
});

struct KnownFlag {
  Role role;
  std::string name;
  bool takes_value;
};

const KnownFlag* find_flag(const std::string& spelling) {
  static const auto by_spelling = [] {
    std::map<std::string, KnownFlag> flags;
    for (const auto& [role, entries] : kFlagsByRole) {
      for (const std::string& entry : split(entries, ' ')) {
        const std::vector<std::string> names = split(entry.substr(0, entry.find('=')), '|');
        const KnownFlag flag{role, names.front(), entry.ends_with('=')};
        flags.emplace(flag.name, flag);
        flags.emplace(names.size() > 1 ? names.back() : "-" + flag.name, flag);
      }
    }
    return flags;
  }();
  const auto found = by_spelling.find(spelling);
  return found != by_spelling.end() ? &found->second : nullptr;
}

/// Where the name ends in `word`. A few flags take their value with nothing in between: -O3, -lcuda.
std::size_t end_of_name(const std::string& word) {
  const std::size_t end = std::min(word.find_first_of("= "), word.size());
  if (find_flag(word.substr(0, end)) != nullptr) return end;
  for (const std::string_view name : {"-isystem", "-idirafter", "-iquote"}) {
    if (word.starts_with(name)) return name.size();
  }
  const bool has_number = word.size() > 2 && is_digit(word[2]);
  const bool is_attached = word.starts_with("-l") || word.starts_with("-L") ||
                           (has_number && (word.starts_with("-O") || word.starts_with("-t")));
  return is_attached ? 2 : end;
}

/// Reads the flag at the start of `words`, and drops its words from them.
Flag take_flag(std::span<const std::string>& words) {
  const std::string word(trimmed(words.front()));
  words = words.subspan(1);
  const std::size_t end = end_of_name(word);
  const KnownFlag* const known = find_flag(word.substr(0, end));
  if (known == nullptr || (!known->takes_value && end != word.size())) {
    const Option alone = parse_options({word}).front();
    if (alone.kind == Option::Kind::other) return {Role::unknown, word};
    Flag flag{Role::preprocessor, alone.kind == Option::Kind::pre_include ? "-include" : alone.text().substr(0, 2),
              alone.value};
    if (alone.value.empty() && words.empty()) refuse("the option {} needs a value", word);
    if (alone.value.empty()) flag.value = std::exchange(words, words.subspan(1)).front();
    return flag;
  }
  Flag flag{known->role, known->name};
  if (end != word.size()) flag.value = trimmed(std::string_view(word).substr(word[end] == '=' ? end + 1 : end));
  // -Werror alone is the host compiler's.
  const bool has_next = !words.empty() && (flag.name != "-Werror" || !words.front().starts_with('-'));
  if (known->takes_value && !flag.value && has_next) flag.value = std::exchange(words, words.subspan(1)).front();
  if (known->takes_value && !flag.value && flag.name != "-Werror") refuse("the option {} needs a value", word);
  // These ask for this machine's GPU, or for every GPU, and the code is compiled for the device anyway.
  if (flag.name == "-arch" && (flag.value == "native" || flag.value == "all" || flag.value == "all-major"))
    flag.role = Role::ignored;
  return flag;
}

/// The macro or setting that a later flag can override. Empty for a flag that adds to a list, such as -I.
std::string subject_of(const Flag& flag) {
  const std::string value = flag.value.value_or("");
  if (flag.name == "-D" || flag.name == "-U") return value.substr(0, value.find_first_of("=("));
  const bool adds = flag.role == Role::preprocessor || flag.name.starts_with("-X") || flag.name.starts_with("-diag");
  return adds ? "" : flag.name;
}

}  // namespace

std::string Flag::text() const {
  if (!value) return name;
  return role == Role::preprocessor && name.size() == 2 ? name + *value : name + "=" + *value;
}

std::vector<Flag> parse_flags(const std::vector<std::string>& words) {
  std::vector<Flag> flags;
  for (std::span<const std::string> rest = words; !rest.empty();) flags.push_back(take_flag(rest));
  return flags;
}

std::vector<std::string> split_at_commas(std::string_view value) {
  std::vector<std::string> pieces(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < value.size(); ++at) {
    is_quoted ^= value[at] == '"';
    if (value[at] == ',' && !is_quoted) {
      pieces.emplace_back();
    } else {
      pieces.back() += value[value.substr(at, 2) == "\\," ? ++at : at];
    }
  }
  return pieces;
}

std::vector<Flag> with_host_flags_first(const std::vector<Flag>& flags) {
  std::vector<std::string> host_words;
  std::vector<Flag> others;
  for (const Flag& flag : flags) {
    if (flag.name != "-Xcompiler" && !flag.name.starts_with("-Wp,")) {
      others.push_back(flag);
      continue;
    }
    std::string list = flag.value.value_or(flag.name.substr(flag.name.find(',') + 1));
    if (list.size() > 1 && list.starts_with('"') && list.ends_with('"')) list = list.substr(1, list.size() - 2);
    for (std::string& word : split(joined(split_at_commas(list), " "), ' ')) {
      if (!word.empty()) host_words.push_back(std::move(word));
    }
  }
  std::vector<Flag> all = parse_flags(host_words);
  std::erase_if(all, [](const Flag& flag) { return flag.role != Role::preprocessor && flag.role != Role::unknown; });
  for (Flag& flag : all) {
    if (flag.role == Role::unknown) flag.role = Role::host;
  }
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

std::vector<std::string> overridden_by(const std::vector<std::string>& earlier, const std::vector<std::string>& later) {
  const std::vector<Flag> flags = parse_flags(earlier);
  std::set<std::string> settled;
  for (const Flag& flag : parse_flags(later)) settled.insert(subject_of(flag));
  std::vector<std::string> options;
  for (auto flag = flags.rbegin(); flag != flags.rend(); ++flag) {
    if (settled.insert(subject_of(*flag)).second || subject_of(*flag).empty()) options.push_back(flag->text());
  }
  std::reverse(options.begin(), options.end());
  options.insert(options.end(), later.begin(), later.end());
  return options;
}

std::vector<std::string> options_for_nvrtc(const std::vector<std::string>& words) {
  std::vector<std::string> options;
  std::vector<std::string> system_directories;  // They are searched last.
  for (const Flag& flag : with_host_flags_first(parse_flags(words))) {
    if (flag.is_directory()) {
      const std::string option = "-I" + flag.value.value_or("");
      if (flag.name == "-isystem") std::erase(options, option);
      (flag.name == "-I" || flag.name == "-iquote" ? options : system_directories).push_back(option);
    } else if (flag.role != Role::nvcc_only && flag.role != Role::host && flag.role != Role::ignored) {
      options.push_back(flag.text());
    }
  }
  options.insert(options.end(), system_directories.begin(), system_directories.end());
  return options;
}

}  // namespace cubin::compiler
