#include "compiler/hiprtc_source.hpp"

#include <filesystem>

#include "compiler/options.hpp"
#include "compiler/standard_headers.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

std::string line_directive(std::string_view name) {
  std::string literal;
  for (const char c : name) {
    const bool is_plain = c != '"' && c != '\\' && c != '?' && static_cast<unsigned char>(c) >= ' ';
    literal += is_plain ? std::string(1, c) : formatted("\\{:03o}", static_cast<unsigned char>(c));
  }
  return formatted("#line 1 \"{}\"\n", literal);
}

/// Whether a define belongs in the wrapper. hiprtc includes its own header first, and a user's macro such as N would
/// break that. Macros that configure the header stay on the command line.
bool is_late_macro(const Option& option) {
  return (option.kind == Option::Kind::define || option.kind == Option::Kind::undefine) &&
         !option.value.starts_with('_') && !option.value.starts_with("HIP");
}

std::string macro_directive(const Option& option) {
  if (option.kind == Option::Kind::undefine) return formatted("#undef {}\n", option.value);
  const std::size_t equals = option.value.find('=');
  return formatted("#define {} {}\n", option.value.substr(0, equals),
                   equals == std::string::npos ? "1" : option.value.substr(equals + 1));
}

/// A pre-included file is looked up in the working directory first.
std::string pre_include_directive(const std::filesystem::path& name) {
  std::error_code unreadable;
  return formatted("#include \"{}\"\n", (exists(name, unreadable) ? absolute(name, unreadable) : name).string());
}

std::vector<std::string> in_clangs_words(const std::string& option) {
  static const std::map<std::string, std::vector<std::string>, std::less<>> synonyms{
      {"use_fast_math", {"-ffast-math", "-fno-finite-math-only", "-fno-associative-math"}},
      {"fmad=false", {"-ffp-contract=off"}},
      {"lineinfo", {"-gline-tables-only"}},
      {"G", {"-g"}}};  // clang's -G would swallow the next option.
  const auto found = synonyms.find(option.substr(std::min(option.find_first_not_of('-'), option.size())));
  return found != synonyms.end() ? found->second : std::vector{option};
}

}  // namespace

std::string wrapper_text(const Request& request, Dialect dialect) {
  std::string text = line_directive(kWrapperName);
  if (dialect.has_prelude) text += formatted("#include <{}>\n", kPreludeName);
  text += "#include <hip/hip_runtime.h>\n";
  for (const Option& option : parse_options(request.options)) {
    if (is_late_macro(option)) text += macro_directive(option);
  }
  text += "#include <assert.h>\n";
  if (dialect.defaults_to_device) text += "#pragma clang force_cuda_host_device begin\n";
  text += formatted("#include \"{}\"\n{}", kSourceFileName, line_directive(kInstancesName));
  for (std::size_t index = 0; index < request.name_expressions.size(); ++index) {
    text += formatted("extern \"C\" {{ __device__ auto {}{} = {}; }}\n", kInstancePrefix, index,
                      request.name_expressions[index]);
  }
  return text;
}

std::string source_file_text(const Request& request) {
  std::string text = line_directive(kWrapperName);
  for (const Option& option : parse_options(request.options)) {
    if (option.kind == Option::Kind::pre_include) text += pre_include_directive(option.value);
  }
  text += "#include <assert.h>\n";  // Included again, because a pre-included file may have defined NDEBUG.
  return formatted("{}{}{}\n", text, line_directive(request.name), without_byte_order_mark(request.source));
}

std::vector<std::string> clang_options(const Request& request) {
  std::vector<std::string> words{"--offload-arch=" + request.architecture, "-std=c++17"};
  for (const Option& option : parse_options(request.options)) {
    if (is_late_macro(option) || option.kind == Option::Kind::pre_include) continue;
    if (chooses_architecture(option.text())) {
      unsupported("the option {} is for one kind of GPU, but this is compiled for {}", option.text(),
                  request.architecture);
    }
    for (std::string& word : in_clangs_words(option.text())) words.push_back(std::move(word));
  }
  // A quoted name must be sought beside the real source before any -I.
  const std::filesystem::path directory = std::filesystem::path(request.name).parent_path();
  if (!request.name.starts_with('<')) words.push_back("-iquote" + (directory.empty() ? "." : directory.string()));
  return words;
}

}  // namespace cubin::compiler
