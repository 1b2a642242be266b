#include "commands.hpp"

#include <filesystem>
#include <list>
#include <set>

#include "compiler/nvcc_flags.hpp"
#include "compiler/nvrtc_program.hpp"
#include "container/known_gpus.hpp"
#include "cubin/launcher.hpp"
#include "device/hip/hip_device.hpp"
#include "image/fatbin_writer.hpp"
#include "image_filter.hpp"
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

enum class OutputKind : std::uint8_t { cubin, ptx, fatbin, code_object };

OutputKind output_kind_of(const CompileCommand& command) {
  const std::string extension = std::filesystem::path(command.output).extension();
  if (extension == ".fatbin") return OutputKind::fatbin;
  if (command.architectures.size() > 1) refuse("{}: only a .fatbin holds more than one --arch", command.output);
  if (command.compression) refuse("{}: --compress goes with a .fatbin", command.output);
  if (extension == ".hsaco" || extension == ".co") return OutputKind::code_object;
  if (extension == ".ptx" || command.output == "-") return OutputKind::ptx;
  if (extension != ".cubin")
    refuse("{}: the extension names no format; use .cubin, .ptx, .fatbin or .hsaco", command.output);
  return OutputKind::cubin;
}

/// One image to compile.
struct CompileTarget {
  image::Architecture architecture;
  bool is_ptx = false;

  /// As the compilers spell it.
  [[nodiscard]] std::string text() const {
    return is_ptx ? "compute_" + architecture.text().substr(3) : architecture.text();
  }

  friend bool operator==(const CompileTarget&, const CompileTarget&) = default;
};

CompileTarget target_for(const std::string& name, const std::string& output, OutputKind kind) {
  const bool is_for_amd = kind == OutputKind::code_object;
  if (name.empty() || name == "native") {
    const auto first_gpu = [&] {
      return is_for_amd ? device::hip::query_properties(0).architecture : image::Architecture{device_info(0).sm};
    };
    return {in_context("without --arch, the first GPU's is used", first_gpu), kind == OutputKind::ptx};
  }
  const ArchitectureFilter wanted("--arch", name);
  const bool is_virtual = wanted.kind() == image::Kind::ptx;
  if (is_virtual && kind == OutputKind::cubin)
    refuse("--arch {} has no machine code; write .ptx, or name an sm_", name);
  if (wanted.architecture().is_amd() != is_for_amd)
    refuse("{}: for --arch {}, write {}", output, name, is_for_amd ? "a .cubin or .ptx" : "a .hsaco");
  in_context("--arch", [&] { container::check_suffix(wanted.architecture()); });
  return {wanted.architecture(), is_virtual || kind == OutputKind::ptx};
}

std::vector<CompileTarget> targets_of(const CompileCommand& command, OutputKind kind) {
  std::vector<CompileTarget> targets;
  for (const std::string& name : command.architectures.empty() ? Arguments{"native"} : command.architectures) {
    const CompileTarget target = target_for(name, command.output, kind);
    if (std::find(targets.begin(), targets.end(), target) == targets.end()) targets.push_back(target);
  }
  return targets;
}

compiler::Request request_for(const CompileCommand& command, const CompileTarget& target) {
  compiler::Request request;
  request.architecture = target.text();
  for (const std::string& definition : command.definitions) request.options.push_back("-D" + definition);
  for (const std::string& directory : command.include_directories) request.options.push_back("-I" + directory);
  for (const std::string& option : toolchain::with_option_files(command.options, "")) {
    if (compiler::chooses_architecture(option)) refuse("--option {}: use --arch", option);
    request.options.push_back(option);
  }
  if (!command.database.empty()) {
    request.options = compiler::overridden_by(
        toolchain::options_from_database(command.database, command.source, target.architecture.is_amd()),
        request.options);
  }
  request.name_expressions = command.instantiations;
  if (command.no_cache) request.cache_directory = "";
  return request;
}

/// For a GPU that it does not know, the library falls back on older PTX. Here that is an error.
void check_result(const compiler::Output& output, const image::Architecture& architecture) {
  if (output.image().empty()) refuse("with these options, NVRTC makes neither a cubin nor PTX");
  if (!image::is_gpu_code(as_bytes(output.image()))) refuse("with these options, hiprtc makes no code object");
  const image::Architecture made = image::list_images(as_bytes(output.image())).front().architecture;
  if (made.sm == architecture.sm) return;
  if (std::ranges::count(compiler::nvrtc_info().architectures, static_cast<int>(architecture.sm)) == 0)
    compiler::refuse_unknown_architecture(architecture.text());
  unsupported("nvcc compiled for {}, not {}; look for an -arch in NVCC_APPEND_FLAGS", made.text(), architecture.text());
}

compiler::Output compile_for(const CompileCommand& command, const InputFile& source, const CompileTarget& target) {
  compiler::Request request = request_for(command, target);
  request.source = source.text();
  request.name = command.source;
  compiler::Output output = toolchain::compile_source(
      request, command.compiler.empty() ? toolchain::Compiler::automatic : toolchain::parse_compiler(command.compiler));
  check_result(output, target.architecture);
  return output;
}

void write_as_fatbin(const CompileCommand& command, std::span<const CompileTarget> targets,
                     std::span<const compiler::Output> results, OutputFile& out) {
  std::vector<image::PackInput> inputs;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    image::Image image = image::list_images(as_bytes(results[index].image())).front();
    image.architecture = targets[index].architecture;  // A cubin does not record an `f`.
    inputs.push_back({command.source, std::move(image)});
  }
  image::write_fatbin(inputs, command.compression, out);
}

/// Adds the items that `list` lacks. The compilations of one source mostly say the same.
void add_new(std::vector<std::string>& list, const std::vector<std::string>& items) {
  const std::set<std::string> known(list.begin(), list.end());
  std::copy_if(items.begin(), items.end(), std::back_inserter(list),
               [&](const std::string& item) { return !known.contains(item); });
}

void print_results(const CompileCommand& command, std::span<const CompileTarget> targets,
                   std::span<const compiler::Output> results) {
  std::vector<std::string> messages;
  std::vector<std::string> symbols;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const compiler::Output& result = results[index];
    const CompileTarget& target = targets[index];
    if (!result.log.empty()) add_new(messages, {result.log + "\n"});
    if (command.verbose) {
      messages.push_back(formatted("{} for {}\n", result.is_from_cache ? "From the cache" : "Compiled",
                                   targets.size() > 1 ? target.text() : target.architecture.text()));
    }
    for (const std::string& name : command.instantiations)
      add_new(symbols, {formatted("{} {}\n", result.symbols.at(name), name)});
  }
  report::Terminal(stderr).write(report::printable(joined(messages, "")));
  report::Terminal(command.output == "-" ? stderr : stdout).write(report::printable(joined(symbols, "")));
}

}  // namespace

ExitCode execute(const CompileCommand& command) {
  const OutputKind kind = output_kind_of(command);
  const InputFile source(command.source);
  if (image::is_gpu_code(source.bytes()) || source.text().find('\0') != std::string_view::npos ||
      spec::is_triton_source(command.source)) {
    refuse("{}: this is not CUDA source, nor HIP", command.source);
  }
  const std::vector<CompileTarget> targets = targets_of(command, kind);
  std::vector<compiler::Output> results;
  std::vector<std::string> headers;
  for (const CompileTarget& target : targets) {
    const auto compile = [&] { return compile_for(command, source, target); };
    results.push_back(targets.size() > 1 ? in_context("for " + target.text(), compile) : compile());
    add_new(headers, results.back().included_files);
  }

  std::vector<std::string> prerequisites{command.source};
  prerequisites.insert(prerequisites.end(), headers.begin(), headers.end());
  check_outputs({command.output, command.depfile}, prerequisites);
  std::list<OutputFile> outputs;
  OutputFile& out = outputs.emplace_front(command.output);
  kind == OutputKind::fatbin ? write_as_fatbin(command, targets, results, out) : out.write(results.front().image());
  if (!command.depfile.empty()) {
    const std::string rules = dependency_rule(command.output, prerequisites) + empty_rules(headers);
    outputs.emplace_front(command.depfile).write(rules);
  }
  commit_all(outputs);
  print_results(command, targets, results);
  return ExitCode::success;
}

}  // namespace cubin::tool
