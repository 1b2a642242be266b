// CUDA or HIP source to GPU code, through NVRTC or hiprtc, which is loaded when first needed. It needs no GPU and no
// driver.
//
//   const auto output = cubin::compiler::compile({source, "scale.cu", "sm_90", {}, {"scale<float>"}});
//   const cubin::Module module(output.image().data(), output.image().size());
//   module.kernel(output.symbols.at("scale<float>")).launch(...);
//
// Results are kept on disk, and used again while the source, every header that it may include, the options and the
// compiler are the same. Any number of threads and processes may share that cache.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cubin/error.hpp"

namespace cubin::compiler {

struct Request {
  std::string source;
  std::string name;  ///< What messages and __FILE__ call the source. Quoted includes are sought beside it.

  /// Such as "sm_90a", or "compute_90" for PTX alone. An -arch among the options wins. For an AMD GPU,
  /// such as "gfx90a", hiprtc compiles, in a child process.
  std::string architecture;
  std::vector<std::string> options{};            ///< The compiler's, such as -DSTEP=2 and -Iinclude.
  std::vector<std::string> name_expressions{};   ///< Template kernels to instantiate, such as "scale<float>".
  std::map<std::string, std::string> headers{};  ///< Text to include, by name.
  bool keeps_lines = false;                      ///< Marks the code with the source lines that it came from.

  /// Empty for no cache. The default is CUBIN_CACHE_DIR if that is set, or else cubin-tool in the user's cache
  /// directory.
  std::optional<std::string> cache_directory{};
};

struct Output {
  std::vector<std::uint8_t> cubin;  ///< Or an AMD code object. Empty if there is only PTX.
  std::string ptx;
  std::map<std::string, std::string> symbols;  ///< For each name expression.
  std::string log;                             ///< Warnings.
  std::vector<std::string> included_files;     ///< Those that the source may include, under any `#if`.
  bool is_from_cache = false;

  /// What to load: the cubin, or else the PTX.
  [[nodiscard]] std::string_view image() const {
    return cubin.empty() ? ptx : std::string_view(reinterpret_cast<const char*>(cubin.data()), cubin.size());
  }
};

/// The toolkit's headers and the common standard ones can be included, and int64_t and its kin need no include.
/// An error in the source is thrown as `invalid`, with the compiler's log; no usable compiler as `unsupported`.
CUBIN_API Output compile(const Request& request);

/// The same, with the request's source and name taken from a file.
CUBIN_API Output compile_file(const std::string& path, Request request);

struct CompilerInfo {
  std::string path;
  std::string version;             ///< "13.0"
  std::vector<int> architectures;  ///< Ascending, such as 75 and 80. hiprtc does not tell.
};

/// The NVRTC that is used: CUBIN_NVRTC alone if that is set; otherwise the first in CUDA_HOME or CUDA_PATH, the toolkit
/// that this was built with, the loader's search path, the active conda environment and /usr/local/cuda.
CUBIN_API CompilerInfo nvrtc_info();

/// The hiprtc that is used: CUBIN_HIPRTC alone if that is set; otherwise the first in ROCM_PATH or HIP_PATH, the
/// loader's search path, the active conda environment and /opt/rocm.
CUBIN_API CompilerInfo hiprtc_info();

}  // namespace cubin::compiler
