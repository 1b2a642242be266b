#include "capture/installation.hpp"

#include <filesystem>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/nvidia_wheels.hpp"
#include "support/shared_library.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::capture {

std::string find_recorder() {
  const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::string path;
  for (const char* libraries : {"../lib", CUBIN_LIBRARY_DIRECTORY}) {  // In a build, and installed.
    path = (programs / libraries / "cubin-tool/recorder.so").lexically_normal();
    if (path_exists(path)) return path;
  }
  unsupported("capture needs {}, which is installed with the tool", path);
}

std::vector<std::string> find_cupti(const std::string& program) {
  std::vector<std::string> roots =
      nvidia_wheel_roots("cuda_cupti", {program, toolchain::find_program("python3").value_or("")});
  const std::filesystem::path nvcc = toolchain::find_program("nvcc").value_or("");
  for (const std::string& toolkit : {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""),
                                     nvcc.parent_path().parent_path().string(), std::string("/usr/local/cuda")}) {
    if (!toolkit.empty()) roots.insert(roots.end(), {toolkit + "/extras/CUPTI", toolkit});
  }
  std::vector<std::string> candidates =
      LibrarySearch{"CUBIN_CUPTI", {"libcupti.so.13", "libcupti.so.12"}, roots, {}}.candidates();
  const SharedLibrary one_that_loads(candidates,
                                     "capture needs CUPTI: install it with the CUDA Toolkit or with `pip install "
                                     "nvidia-cuda-cupti`, or set CUBIN_CUPTI to its library");
  return candidates;
}

}  // namespace cubin::capture
