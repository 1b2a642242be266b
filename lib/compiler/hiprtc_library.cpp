#include "compiler/hiprtc_library.hpp"

#include "cubin/compiler.hpp"
#include "support/shared_library.hpp"

namespace cubin::compiler {
namespace {

Hiprtc load_hiprtc() {
  // In ROCm 5, hiprtc may be part of the HIP runtime library.
  const SharedLibrary library(
      rocm_candidates("CUBIN_HIPRTC", {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libamdhip64.so.5"}),
      "compiling for an AMD GPU needs hiprtc, which could not be loaded; install ROCm, or set ROCM_PATH to it");
  Hiprtc api;
#define CUBIN_REQUIRE(function, ...) api.function = library.require<decltype(api.function)>(#function);
  CUBIN_HIPRTC_FUNCTIONS(CUBIN_REQUIRE)
#undef CUBIN_REQUIRE
  // ROCm's own headers, and then clang's default search path.
  const std::filesystem::path root = real_path_of(library.path()).parent_path().parent_path();
  api.installation = {
      library.path(), identity_of(library.path()), {root / "include", "/usr/local/include", "/usr/include"}};
  return api;
}

}  // namespace

const Hiprtc& hiprtc() {
  static const Hiprtc api = load_hiprtc();
  return api;
}

// hiprtcVersion gives 9.0 in every release, so the version is the file's: libhiprtc.so.6.3.42134.
CompilerInfo hiprtc_info() {
  const std::string name = real_path_of(hiprtc().installation.path).filename();
  const std::size_t suffix = name.find(".so.");
  const std::string numbers = suffix == std::string::npos ? "" : name.substr(suffix + 4);
  return {hiprtc().installation.path, numbers.substr(0, numbers.find('.', numbers.find('.') + 1)), {}};
}

}  // namespace cubin::compiler
