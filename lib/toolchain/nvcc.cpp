#include "toolchain/nvcc.hpp"

#include <array>
#include <filesystem>

#include "compiler/encoding.hpp"
#include "compiler/installation.hpp"
#include "compiler/rejection.hpp"
#include "compiler/toolkit_headers.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "toolchain/header_dependencies.hpp"
#include "toolchain/nvcc_command.hpp"
#include "toolchain/nvcc_source.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;

/// The environment variables that change what nvcc or the host compiler makes.
constexpr std::array kNvccVariables{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN",      "NV_NVVM_VERSION",
                                    "CUDAFE_FLAGS",       "NVVM_FLAGS",        "OCG_FLAGS",       "PTXAS_FLAGS",
                                    "INCLUDES",           "SYSTEM_INCLUDES",   "GCC_EXEC_PREFIX", "COMPILER_PATH"};

/// Messages of nvcc's that mean a broken or unsuitable installation, not an error in the source.
constexpr std::array kInstallationFaults{
    "Unsupported gpu architecture",       "unsupported GNU version", "unsupported clang version",
    "Failed to preprocess host compiler", "cicc: not found",         "ptxas: not found"};

/// Messages that mean that one of its steps ran out of disk, memory or processes.
constexpr std::array kShortages{"No space left on device",
                                "died due to signal",
                                "Killed signal terminated",
                                "out of memory allocating",
                                "LLVM ERROR: out of memory",
                                "Cannot allocate memory",
                                "annot fork",  // Shells differ in the case of the C.
                                "Resource temporarily unavailable"};

/// The shell's code for a step that SIGKILL ended, which nvcc passes on.
constexpr int kExitCodeIfKilled = 137;

std::vector<std::string> texts_of(const std::string& nvcc, const compiler::Request& request, const NvccOptions& options,
                                  NvccRole role) {
  return {role == NvccRole::chosen ? "nvcc" : "nvcc after NVRTC",
          compiler::identity_of(nvcc),
          find_program(options.host_compiler).value_or(""),
          resolved_file(request.name).value_or(request.name),
          request.source,
          options.architecture,
          compiler::encode_texts(options.arguments),
          compiler::encode_texts(options.preprocessor),
          compiler::encode_texts(options.pre_includes),
          compiler::encode_texts(request.name_expressions)};
}

/// The errors, if all of them are in the lines that name the instances. Otherwise nothing.
std::string errors_about_names(const std::string& log) {
  std::string errors;
  for (const std::string& line : split(log, '\n')) {
    if (line.find(": error") == std::string::npos && line.find(": fatal error") == std::string::npos) continue;
    if (!line.starts_with(kInstancesName)) return "";
    if (errors.empty() || !line.ends_with("expected an expression")) errors += line + "\n";
  }
  return errors;
}

/// The log without the lines about our wrapper file.
std::string without_main_file(const std::string& log) {
  std::vector<std::string> lines = split(log, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.find("from cubin_main.cu:") != std::string::npos || line.ends_with("of \"cubin_main.cu\".") ||
           line.find(kInstancePrefix) != std::string::npos;
  });
  return std::string(trimmed(joined(lines, "\n")));
}

/// The programs whose replacement changes the code, though nvcc itself stays.
std::vector<std::string> programs_behind(const std::string& nvcc, const NvccOptions& options) {
  const fs::path directory = compiler::real_path_of(nvcc).parent_path();
  std::vector<std::string> programs;
  for (const std::optional<std::string>& program :
       {find_program("ptxas", {directory}), find_program("cicc", {directory / "../nvvm/bin"}),
        find_program(options.host_compiler)}) {
    if (program) programs.push_back(*program);
  }
  return programs;
}

}  // namespace

NvccCompilation::NvccCompilation(std::string nvcc, const compiler::Request& request, NvccRole role)
    : nvcc_(std::move(nvcc)),
      request_(request),
      options_(nvcc_options_for(request)),
      cache_(request.cache_directory, texts_of(nvcc_, request, options_, role)) {}

std::optional<compiler::Output> NvccCompilation::find_cached() const {
  const std::optional<ResultCache::Entry> entry = cache_.find();
  if (!entry) return std::nullopt;
  const std::vector<std::string> parts = compiler::decode_texts(entry->result);
  compiler::Output output = compiler::decode_output(parts.at(0));
  output.included_files = compiler::decode_texts(parts.at(1));
  output.is_from_cache = true;
  return output;
}

compiler::Output NvccCompilation::run() const {
  const Workspace workspace;
  std::string log;
  const auto run_step = [&](std::vector<std::string> words) {
    words.insert(words.begin(), options_.arguments.begin(), options_.arguments.end());
    std::for_each(words.begin(), words.end(), check_for_shell);
    words.insert(words.begin(), nvcc_);
    const Workspace::Outcome outcome = workspace.run(words, workspace.path());
    const std::string printed = without_main_file(outcome.log);
    const auto is_said = [lines = split(printed, '\n')](const char* fault) {  // Indented lines quote the source.
      return std::ranges::any_of(lines, [&](const std::string& line) {
        return !line.starts_with(' ') && line.find(fault) != std::string::npos;
      });
    };
    if (outcome.exit_code == 0) return void(log += printed + "\n");
    const std::string cannot = formatted("{} cannot compile for {} here:\n{}", nvcc_, options_.architecture, printed);
    if (outcome.exit_code == kExitCodeIfKilled || std::ranges::any_of(kShortages, is_said)) throw Shortage(cannot);
    if (std::ranges::any_of(kInstallationFaults, is_said)) unsupported("{}", cannot);
    compiler::check_host_headers(printed, nvcc_);
    const std::string about_names = errors_about_names(printed);
    throw compiler::Rejection(request_.name, about_names.empty() ? printed : about_names, !about_names.empty());
  };

  std::vector<std::string> preprocessor = options_.preprocessor;
  preprocessor.insert(preprocessor.end(), {"-MD", "-MF", "headers.d", "-MT", "target"});
  // Otherwise gcc reports where the links among system headers lead, and a link that is changed goes unnoticed.
  if (options_.host_compiler.find("clang") == std::string::npos)
    preprocessor.emplace_back("-fno-canonical-system-headers");
  workspace.write("preprocessor.rsp", response_file_text(preprocessor));
  workspace.write("cubin_main.cu", main_file_text(request_, options_.pre_includes));
  const std::string& architecture = options_.architecture;
  // nvcc names anonymous namespaces by a hash of the path. A fixed path keeps the output reproducible.
  run_step({"-ptx", "-arch=compute_" + architecture.substr(architecture.find('_') + 1), "-Xcompiler=@preprocessor.rsp",
            "-Xcudafe=--orig_src_path_name=cubin_main.cu", "cubin_main.cu", "-o", "first.ptx"});
  compiler::Output output = take_instances(workspace.read("first.ptx").text(), request_);
  if (!architecture.starts_with("compute_")) {
    workspace.write("kernels.ptx", output.ptx);
    run_step({"-cubin", "-arch=" + architecture, "kernels.ptx", "-o", "kernels.cubin"});
    append(output.cubin, workspace.read("kernels.cubin").bytes());
  }
  output.log = trimmed(log);

  Headers headers = headers_of(workspace.read("headers.d").text(), request_, options_.include_directories);
  output.included_files = headers.dependencies.files;
  std::erase(output.included_files, resolved_file(request_.name));
  if (headers.use_date_or_time) return output;
  for (std::string& program : programs_behind(nvcc_, options_))
    headers.dependencies.files.push_back(std::move(program));
  headers.dependencies.environment.assign(kNvccVariables.begin(), kNvccVariables.end());
  const std::vector parts{compiler::encode_output(output), compiler::encode_texts(output.included_files)};
  cache_.store({compiler::encode_texts(parts), std::move(headers.dependencies)});
  return output;
}

}  // namespace cubin::toolchain
