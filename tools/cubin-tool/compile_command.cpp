#include "commands.hpp"

#include <filesystem>
#include <list>

#include "compiler/nvcc_flags.hpp"
#include "cubin/launcher.hpp"
#include "device/hip/hip_device.hpp"
#include "image/image.hpp"
#include "messages.hpp"
#include "report/terminal.hpp"
#include "spec/triton.hpp"
#include "support/depfile.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"
#include "toolchain/cuda_source.hpp"
#include "toolchain/database.hpp"
#include "toolchain/option_files.hpp"

namespace cubin::tool {
namespace {

enum class OutputKind : std::uint8_t { cubin, ptx, code_object };

OutputKind output_kind_of(const CompileCommand& command) {
  const std::string extension = std::filesystem::path(command.output).extension();
  if (extension == ".hsaco" || extension == ".co") return OutputKind::code_object;
  if (extension == ".ptx" || command.output == "-") return OutputKind::ptx;
  if (extension != ".cubin") refuse("{}: the extension names no format; use .cubin, .ptx or .hsaco", command.output);
  if (lowercase(command.architecture).starts_with("compute_"))
    refuse("--arch {} has no machine code; write .ptx, or name an sm_", command.architecture);
  return OutputKind::cubin;
}

image::Architecture architecture_for(const CompileCommand& command, OutputKind kind) {
  const bool is_for_amd = kind == OutputKind::code_object;
  if (command.architecture.empty() || command.architecture == "native") {
    return in_context("without --arch, the first GPU's is used", [&] {
      return is_for_amd ? device::hip::query_properties(0).architecture : image::Architecture{device_info(0).sm};
    });
  }
  image::Architecture architecture = image::parse_architecture("--arch", command.architecture);
  if (architecture.is_amd() != is_for_amd) {
    refuse("{}: for --arch {}, write {}", command.output, command.architecture,
           is_for_amd ? "a .cubin or .ptx" : "a .hsaco");
  }
  using Suffix = image::Architecture::Suffix;
  if (architecture.suffix != Suffix::none && architecture.sm < (architecture.suffix == Suffix::specific ? 90 : 100)) {
    refuse("--arch: there is no {}; the `a` variants start at sm_90, and the `f` ones at sm_100", command.architecture);
  }
  return architecture;
}

compiler::Request request_for(const CompileCommand& command, const image::Architecture& architecture, bool is_ptx) {
  compiler::Request request;
  request.architecture = is_ptx ? "compute_" + architecture.text().substr(3) : architecture.text();
  for (const std::string& definition : command.definitions) request.options.push_back("-D" + definition);
  for (const std::string& directory : command.include_directories) request.options.push_back("-I" + directory);
  for (const std::string& option : toolchain::with_option_files(command.options, "")) {
    if (compiler::chooses_architecture(option)) refuse("--option {}: use --arch", option);
    request.options.push_back(option);
  }
  if (!command.database.empty()) {
    request.options = compiler::overridden_by(
        toolchain::options_from_database(command.database, command.source, architecture.is_amd()), request.options);
  }
  request.name_expressions = command.instantiations;
  if (command.no_cache) request.cache_directory = "";
  return request;
}

/// For a GPU that it does not know, the library falls back on older PTX. Here that is an error.
void check_result(const compiler::Output& output, const image::Architecture& architecture) {
  if (output.image().empty()) refuse("with these options, NVRTC makes neither a cubin nor PTX");
  if (!image::is_gpu_code(as_bytes(output.image()))) refuse("with these options, hiprtc makes no code object");
  if (image::list_images(as_bytes(output.image())).front().architecture.sm == architecture.sm) return;
  const compiler::CompilerInfo nvrtc = compiler::nvrtc_info();
  unsupported("{} cannot compile for {}; it knows sm_{}", nvrtc.path, architecture.text(),
              joined(nvrtc.architectures, ", sm_"));
}

}  // namespace

ExitCode execute(const CompileCommand& command) {
  const OutputKind kind = output_kind_of(command);
  const InputFile source(command.source);
  if (image::is_gpu_code(source.bytes()) || source.text().find('\0') != std::string_view::npos ||
      spec::is_triton_source(command.source)) {
    refuse("{}: this is not CUDA source, nor HIP", command.source);
  }
  const image::Architecture architecture = architecture_for(command, kind);
  compiler::Request request = request_for(command, architecture, kind == OutputKind::ptx);
  request.source = source.text();
  request.name = command.source;
  const compiler::Output output = toolchain::compile_source(
      request, command.compiler.empty() ? toolchain::Compiler::automatic : toolchain::parse_compiler(command.compiler));
  check_result(output, architecture);

  std::vector<std::string> prerequisites{command.source};
  prerequisites.insert(prerequisites.end(), output.included_files.begin(), output.included_files.end());
  check_outputs({command.output, command.depfile}, prerequisites);
  std::list<OutputFile> outputs;
  outputs.emplace_front(command.output).write(output.image());
  if (!command.depfile.empty()) {
    const std::string rules = dependency_rule(command.output, prerequisites) + empty_rules(output.included_files);
    outputs.emplace_front(command.depfile).write(rules);
  }
  commit_all(outputs);

  const report::Terminal messages(stderr);
  if (!output.log.empty()) messages.write(report::printable(output.log) + "\n");
  if (command.verbose)
    messages.write(formatted("{} for {}\n", output.is_from_cache ? "From the cache" : "Compiled", architecture.text()));
  for (const std::string& name : command.instantiations) {
    report::Terminal(command.output == "-" ? stderr : stdout)
        .write(report::printable(formatted("{} {}\n", output.symbols.at(name), name)));
  }
  return ExitCode::success;
}

}  // namespace cubin::tool
