#include "toolchain/nvcc_installation.hpp"

#include <set>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/nvidia_wheels.hpp"
#include "support/text.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {

std::optional<std::string> find_toolkit_program(const char* name, const char* override_variable) {
  if (const std::string chosen = environment(override_variable).value_or(""); !chosen.empty())
    return find_program(chosen);
  std::vector<std::string> directories;
  const auto add_toolkit = [&](const char* variable) {
    if (const std::filesystem::path root = environment(variable).value_or(""); !root.empty())
      directories.push_back(root / "bin");
  };
  add_toolkit("CUDA_HOME");
  add_toolkit("CUDA_PATH");
  for (std::string& directory : split(environment("PATH").value_or(""), ':'))
    directories.push_back(std::move(directory));
  directories.emplace_back(CUBIN_TOOLKIT_PROGRAM_DIR);
  add_toolkit("CONDA_PREFIX");
  directories.emplace_back("/usr/local/cuda/bin");
  for (const std::string& root : nvidia_wheel_roots("cuda_nvcc")) directories.push_back(root + "/bin");
  return find_program(name, directories);
}

std::optional<std::string> find_nvcc() { return find_toolkit_program("nvcc", "CUBIN_NVCC"); }

std::string why_no_nvcc() {
  const std::string chosen = environment("CUBIN_NVCC").value_or("");
  return chosen.empty() ? "none was found; install the CUDA Toolkit, or set CUDA_HOME or CUBIN_NVCC"
                        : formatted("CUBIN_NVCC is {}, which is no program", chosen);
}

compiler::CompilerInfo nvcc_info() {
  const std::optional<std::string> nvcc = find_nvcc();
  if (!nvcc) unsupported("{}", why_no_nvcc());
  const Workspace workspace;
  const auto ask = [&](const char* option) { return workspace.run({*nvcc, option}, workspace.path()).log; };
  const std::string about = ask("--version");
  constexpr std::string_view kRelease = "release ";
  const std::size_t release = about.find(kRelease);
  if (release == std::string::npos) unsupported("{} does not tell its release: {}", *nvcc, about);
  std::set<int> architectures;
  for (const std::string& line : split(ask("--list-gpu-code"), '\n')) {
    if (const auto sm = parse_unsigned(line.substr(line.find('_') + 1))) architectures.insert(static_cast<int>(*sm));
  }
  return {
      *nvcc, split(about.substr(release + kRelease.size()), ',').front(), {architectures.begin(), architectures.end()}};
}

}  // namespace cubin::toolchain
