#include "compiler/nvrtc_library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "support/environment.hpp"
#include "support/format.hpp"
#include "support/input_file.hpp"
#include "support/nvidia_wheels.hpp"
#include "support/shared_library.hpp"

namespace cubin::compiler {
namespace {

namespace fs = std::filesystem;

constexpr int kFirstDriverForCuda13 = 580;

std::vector<std::string> candidates() {
  std::vector<std::string> last_roots = nvidia_wheel_roots("cuda_nvrtc");
  last_roots.insert(last_roots.begin(), "/usr/local/cuda");
  const LibrarySearch search{
      "CUBIN_NVRTC",
      {"libnvrtc.so.13", "libnvrtc.so.12"},
      {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""), CUBIN_TOOLKIT_LIBRARY_DIR},
      last_roots};
  std::vector<std::string> paths = search.candidates();
  if (int driver = 0; std::ifstream("/sys/module/nvidia/version") >> driver && driver < kFirstDriverForCuda13)
    std::stable_partition(paths.begin(), paths.end(), [](const std::string& path) { return path.ends_with(".12"); });
  return paths;
}

/// NVRTC loads libnvrtc-builtins by its bare name, which fails when its directory is not on the loader's path.
void preload_builtins(const Nvrtc& api, const fs::path& directory) {
  int major = 0;
  int minor = 0;
  api.nvrtcVersion(&major, &minor);
  ::dlopen((directory / formatted("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_NOW | RTLD_LOCAL);
}

/// Covers the layouts of NVIDIA's installer, conda, PyPI (CUDA 13, then 12) and Debian.
std::vector<std::string> find_headers(const fs::path& library_directory) {
  for (const char* relative : {"../include", "../../cuda_runtime/include", "../../include"}) {
    const fs::path directory = (library_directory / relative).lexically_normal();
    if (!path_exists(directory / "cuda_fp16.h")) continue;
    std::vector<std::string> directories{directory};
    for (const char* part : {"cccl", "../../cuda_cccl/include", "../../cuda_nvcc/include"}) {
      if (const fs::path path = (directory / part).lexically_normal(); path_exists(path)) directories.push_back(path);
    }
    return directories;
  }
  return {};
}

Installation installation_at(const std::string& path) {
  return {path, identity_of(path), find_headers(real_path_of(path).parent_path())};
}

Nvrtc load() {
  const SharedLibrary library(candidates(),
                              "compiling CUDA source needs NVRTC, which could not be loaded; install the CUDA Toolkit, "
                              "or set CUDA_HOME to it, or run `pip install 'cubin-tool[cu13]'`");
  Nvrtc api;
#define CUBIN_REQUIRE(function) api.function = library.require<decltype(api.function)>(#function);
  CUBIN_NVRTC_FUNCTIONS(CUBIN_REQUIRE)
#undef CUBIN_REQUIRE
  api.installation = installation_at(library.path());
  preload_builtins(api, real_path_of(library.path()).parent_path());
  return api;
}

}  // namespace

const Nvrtc& nvrtc() {
  static const Nvrtc api = load();
  return api;
}

Installation expected_nvrtc() {
  const std::string first = candidates().front();
  return first.find('/') != std::string::npos && path_exists(first) ? installation_at(first) : nvrtc().installation;
}

}  // namespace cubin::compiler
