// hiprtc crashes on an unknown architecture and on some other bad input, so it runs in a child process.
#include "compiler/hiprtc_program.hpp"

#include <cstdlib>

#include "compiler/encoding.hpp"
#include "compiler/hiprtc_library.hpp"
#include "compiler/hiprtc_source.hpp"
#include "compiler/standard_headers.hpp"
#include "container/architecture.hpp"
#include "container/elf_file.hpp"
#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/isolation.hpp"
#include "support/output_file.hpp"
#include "support/temporary_directory.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

/// Nested so deep that no `#include "../../x.h"` reaches other files in TMPDIR.
std::string make_deep_directory(const TemporaryDirectory& root) {
  constexpr int kDepth = 32;
  std::string path = root.path();
  for (int level = 0; level < kDepth; ++level) path += "/_";
  make_directories(path);
  return path;
}

/// Without the lines that only say that the wrapper included the source.
std::string tidied_log(std::string_view log) {
  std::vector<std::string> lines = split(up_to_nul(log), '\n');
  const std::string noise = formatted("In file included from {}:", kWrapperName);
  std::erase_if(lines, [&](const std::string& line) { return line.starts_with(noise); });
  return std::string(trimmed(joined(lines, "\n")));
}

/// An Output without code means that the source did not compile.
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
  output.log = tidied_log(fetch(hiprtc().hiprtcGetProgramLogSize, hiprtc().hiprtcGetProgramLog));
  return output;
}

/// Empty if hiprtc crashed.
std::optional<Output> attempt(const Request& request, Dialect dialect) {
  std::vector<std::string> options = clang_options(request);
  options.push_back("-idirafter" + hiprtc().installation.include_directories.front());
  const TemporaryDirectory scratch;  // hiprtc leaves files behind when it crashes.
  std::string folder;
  try {
    folder = make_deep_directory(scratch);
    write_file(formatted("{}/{}", folder, kSourceFileName), source_file_text(request));
  } catch (const Error& error) {
    unsupported("hiprtc needs a copy of the source: {}", error.what());
  }
  options.push_back("-iquote" + folder);
  const std::optional<std::string> encoded = run_isolated([&] {
    ::setenv("TMPDIR", folder.c_str(), 1);
    // The cache key does not cover these variables.
    for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "HIPRTC_COMPILE_OPTIONS_APPEND"}) ::unsetenv(name);
    return encode_output(call_hiprtc(request, wrapper_text(request, dialect), options));
  });
  return encoded ? std::optional(decode_output(*encoded)) : std::nullopt;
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
