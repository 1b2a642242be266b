// hiprtc crashes on an architecture that it does not know, and on more besides, so it runs in a process of its own.
#include "compiler/hiprtc_program.hpp"

#include <cstdlib>

#include "compiler/cache.hpp"
#include "compiler/hiprtc_library.hpp"
#include "compiler/standard_headers.hpp"
#include "container/amd_target.hpp"
#include "container/elf_file.hpp"
#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/isolation.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

// Its name expressions fail for a cast, or a typedef among the arguments. So a variable points to each instance, and
// the linker's relocation of that variable tells the symbol.
constexpr std::string_view kInstancePrefix = "__cubin_instance_";
constexpr std::string_view kInstancesName = "<kernel names>";

/// hiprtc leaves files behind when it crashes.
class ScratchDirectory {
 public:
  ScratchDirectory() : path_(environment("TMPDIR").value_or("/tmp") + "/cubin-tool-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) unsupported("cannot make {} for hiprtc: {}", path_, errno_text());
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code left_behind;
    std::filesystem::remove_all(path_, left_behind);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string line_directive(std::string_view name) {
  std::string literal;
  for (const char c : name) {
    const bool is_plain = c != '"' && c != '\\' && c != '?' && static_cast<unsigned char>(c) >= ' ';
    literal += is_plain ? std::string(1, c) : formatted("\\{:03o}", static_cast<unsigned char>(c));
  }
  return formatted("#line 1 \"{}\"\n", literal);
}

/// hiprtc's own header comes before the source, and a macro such as N would break it. Those that it heeds are left to
/// it.
bool is_late_definition(std::string_view option) {
  return option.starts_with("-D") && option.size() > 2 && !option.starts_with("-D_") && !option.starts_with("-DHIP");
}

/// Each of these suits some source and breaks other.
struct Dialect {
  bool has_prelude = true;
  bool defaults_to_device = false;  ///< For functions that are not marked, as with NVRTC.
};

std::string whole_source(const Request& request, Dialect dialect) {
  std::string text = dialect.has_prelude ? formatted("#include <{}>\n", kPreludeName) : "";
  text += "#include <hip/hip_runtime.h>\n";
  for (const std::string& option : request.options) {
    if (!is_late_definition(option)) continue;
    const std::size_t equals = option.find('=');
    text += formatted("#define {} {}\n", option.substr(2, equals - 2),
                      equals == std::string::npos ? "1" : option.substr(equals + 1));
  }
  text += "#include <assert.h>\n";
  if (dialect.defaults_to_device) text += "#pragma clang force_cuda_host_device begin\n";
  text += formatted("{}{}\n\n{}", line_directive(request.name), without_byte_order_mark(request.source),
                    line_directive(kInstancesName));
  for (std::size_t index = 0; index < request.name_expressions.size(); ++index) {
    text += formatted("extern \"C\" {{ __device__ auto {}{} = {}; }}\n", kInstancePrefix, index,
                      request.name_expressions[index]);
  }
  return text;
}

/// NVRTC's commonest options are given in clang's words, so that one spec serves both.
std::vector<std::string> clang_options(const Request& request) {
  using Options = std::vector<std::string>;
  static const std::map<std::string, Options, std::less<>> synonyms{
      {"use_fast_math", {"-ffast-math", "-fno-finite-math-only", "-fno-associative-math"}},
      {"fmad=false", {"-ffp-contract=off"}},
      {"lineinfo", {"-gline-tables-only"}}};
  Options options{"--offload-arch=" + request.architecture, "-std=c++17"};
  for (const std::string& option : request.options) {
    if (option.starts_with("--offload-arch") || option.starts_with("--gpu-architecture") || option.starts_with("-arch"))
      unsupported("the option {} is for one kind of GPU, but this is compiled for {}", option, request.architecture);
    if (const auto found = synonyms.find(option.substr(std::min(option.find_first_not_of('-'), option.size())));
        found != synonyms.end()) {
      options.insert(options.end(), found->second.begin(), found->second.end());
    } else if (!is_late_definition(option)) {
      options.push_back(option);
    }
  }
  // It compiles a copy elsewhere, but a quoted name must be sought beside the source before any -I.
  const std::filesystem::path directory = std::filesystem::path(request.name).parent_path();
  if (!request.name.starts_with('<')) options.push_back("-iquote" + (directory.empty() ? "." : directory.string()));
  options.push_back("-idirafter" + hiprtc().installation.include_directories.front());
  return options;
}

/// No code means that it did not compile.
Output call_hiprtc(const Request& request, const std::string& source, const std::vector<std::string>& options) {
  HeaderLists headers = header_lists(request.headers, amd_headers());
  std::vector<const char*> arguments(options.size());
  std::transform(options.begin(), options.end(), arguments.begin(), [](const auto& text) { return text.c_str(); });
  void* program = nullptr;
  if (hiprtc().hiprtcCreateProgram(&program, source.c_str(), "source.hip", static_cast<int>(headers.names.size()),
                                   headers.texts.data(), headers.names.data()) != 0) {
    return {};
  }
  const auto fetch = [&](auto get_size, auto get_data) {
    std::size_t size = 0;
    std::string data(get_size(program, &size) == 0 ? size : 0, '\0');
    return data.empty() || get_data(program, data.data()) == 0 ? data : "";
  };
  Output output;
  if (hiprtc().hiprtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data()) == 0)
    append(output.cubin, as_bytes(fetch(hiprtc().hiprtcGetCodeSize, hiprtc().hiprtcGetCode)));
  const std::string log = fetch(hiprtc().hiprtcGetProgramLogSize, hiprtc().hiprtcGetProgramLog);
  output.log = trimmed(up_to_nul(log));
  return output;
}

/// Empty if it crashed.
std::optional<Output> attempt(const Request& request, Dialect dialect) {
  const std::string source = whole_source(request, dialect);
  const std::vector<std::string> options = clang_options(request);
  const ScratchDirectory scratch;
  const std::optional<std::string> encoded = run_isolated([&] {
    ::setenv("TMPDIR", scratch.path().c_str(), 1);
    // The cache would know nothing of these.
    for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "HIPRTC_COMPILE_OPTIONS_APPEND"}) ::unsetenv(name);
    return encode_output(call_hiprtc(request, source, options));
  });
  return encoded ? std::optional(decode_output(as_bytes(*encoded))) : std::nullopt;
}

[[noreturn]] void explain_failure(const Request& request, const std::optional<Output>& failed) {
  const std::string& path = hiprtc().installation.path;
  if (!failed || failed->log.find(request.name + ':') == std::string::npos) {
    const std::optional<Output> trivial = attempt({"__global__ void k() {}", "k", request.architecture}, {});
    if (!trivial || trivial->cubin.empty()) {
      unsupported("{} cannot compile for {}: it does not know that architecture, or its device libraries are missing{}",
                  path, request.architecture, trivial ? "\n" + trivial->log : "");
    }
  }
  if (!failed) unsupported("{} crashed while compiling {}", path, request.name);
  if (failed->log.starts_with(kInstancesName)) {
    refuse("{} has no such kernel template; it is named with its namespace and all its arguments:\n{}", request.name,
           failed->log);
  }
  refuse("{} does not compile for {}:\n{}", request.name, request.architecture, failed->log);
}

std::map<std::string, std::string> symbols_of_instances(const Request& request, ByteView code) {
  if (request.name_expressions.empty()) return {};
  const container::ElfFile file(code);
  const container::ElfSection* const table = file.find(".dynsym");
  const container::ElfSection* const relocations = file.find(".rela.dyn");
  const auto symbols = table != nullptr ? file.symbols(*table) : std::vector<container::ElfSymbol>();
  std::map<std::uint64_t, std::string_view> names;  // By address.
  for (const container::ElfSymbol& symbol : symbols) names[symbol.entry.st_value] = symbol.name;

  std::map<std::string_view, std::string_view> pointees;
  const ByteView entries = relocations != nullptr ? file.data_of(*relocations) : ByteView();
  for (std::uint64_t offset = 0; offset < entries.size(); offset += sizeof(Elf64_Rela)) {
    const auto entry = read_at<Elf64_Rela>(entries, offset, "a relocation");
    const std::size_t base = ELF64_R_SYM(entry.r_info);
    const std::uint64_t address = base < symbols.size() ? symbols[base].entry.st_value : 0;
    pointees[names[entry.r_offset]] = names[address + static_cast<std::uint64_t>(entry.r_addend)];
  }
  std::map<std::string, std::string> found;
  for (std::size_t index = 0; index < request.name_expressions.size(); ++index) {
    const auto pointee = pointees.find(formatted("{}{}", kInstancePrefix, index));
    if (pointee == pointees.end() || pointee->second.empty())
      refuse("`{}` is not a kernel of {}", request.name_expressions[index], request.name);
    found[request.name_expressions[index]] = pointee->second;
  }
  return found;
}

}  // namespace

Output compile_with_hiprtc(const Request& request) {
  if (!container::is_amd_target(request.architecture))
    refuse("`{}` is not an architecture such as gfx90a", request.architecture);
  Dialect dialect;
  std::optional<Output> output = attempt(request, dialect);
  const auto fails_with = [&](std::string_view words) {
    return output && output->cubin.empty() && output->log.find(words) != std::string::npos;
  };
  if (fails_with(kPreludeName)) {  // The source defines int8_t itself, as another type.
    dialect.has_prelude = false;
    output = attempt(request, dialect);
  }
  if (fails_with("__host__ function")) {
    dialect.defaults_to_device = true;
    output = attempt(request, dialect);
  }
  if (!output || output->cubin.empty()) explain_failure(request, output);
  output->symbols = symbols_of_instances(request, output->cubin);
  return std::move(*output);
}

}  // namespace cubin::compiler
