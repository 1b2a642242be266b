#include "compiler/toolkit_headers.hpp"

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

/// A header or a folder of the toolkit, and the wheel that has it.
struct ToolkitPart {
  std::string_view name;
  std::string_view component;
};

constexpr auto kToolkitParts = std::to_array<ToolkitPart>({
    {"cooperative_groups", "cudart"},
    {"cooperative_groups.h", "cudart"},
    {"crt", "nvcc"},
    {"cub", "cccl"},
    {"cuComplex.h", "cudart"},
    {"cuda", "cccl"},
    {"cuda.h", "cudart"},
    {"cuda_bf16.h", "cudart"},
    {"cuda_fp16.h", "cudart"},
    {"cuda_fp4.h", "cudart"},
    {"cuda_fp8.h", "cudart"},
    {"cuda_pipeline.h", "cudart"},
    {"cuda_runtime.h", "cudart"},
    {"cuda_runtime_api.h", "cudart"},
    {"curand_kernel.h", "curand"},
    {"device_launch_parameters.h", "cudart"},
    {"math_constants.h", "cudart"},
    {"mma.h", "cudart"},
    {"nv", "cccl"},
    {"thrust", "cccl"},
    {"vector_functions.h", "cudart"},
    {"vector_types.h", "cudart"},
});

/// Those that host code includes, which only nvcc gets far enough to miss.
constexpr auto kHostHeaders = std::to_array<ToolkitPart>({
    {"cublas.h", "cublas"},
    {"cublas_v2.h", "cublas"},
    {"cublasLt.h", "cublas"},
    {"cuda_profiler_api.h", "profiler"},
    {"cufft.h", "cufft"},
    {"cufftXt.h", "cufft"},
    {"curand.h", "curand"},
    {"curand_kernel.h", "curand"},
    {"cusolverDn.h", "cusolver"},
    {"cusolverSp.h", "cusolver"},
    {"cusparse.h", "cusparse"},
    {"npp.h", "npp"},
    {"nvjpeg.h", "nvjpeg"},
    {"nvml.h", "nvml"},
    {"nvtx3/nvToolsExt.h", "nvtx"},
    {"nvtx3/nvToolsExtCudaRt.h", "nvtx"},
    {"nvtx3/nvtx3.hpp", "nvtx"},
});

[[noreturn]] void refuse_missing(std::string_view header, std::string_view component, std::string_view compiler,
                                 std::string_view log) {
  unsupported(
      "the CUDA header {} is not installed beside {}; set CUDA_HOME to a full toolkit, or run `pip install "
      "'cuda-toolkit[{}]'` with that compiler's version:\n{}",
      header, compiler, component, trimmed(log));
}

}  // namespace

// NVRTC "could not open" a file if it has no include path at all, and otherwise "cannot open" it.
void check_toolkit_headers(std::string_view log, const Installation& nvrtc) {
  constexpr std::string_view kSign = "not open source file \"";
  const std::size_t sign = log.find(kSign);
  if (sign == std::string_view::npos) return;
  const std::string_view rest = log.substr(sign + kSign.size());
  const auto* const part =
      std::ranges::find(kToolkitParts, rest.substr(0, rest.find_first_of("/\"")), &ToolkitPart::name);
  if (part == kToolkitParts.end()) return;
  const auto has_part = [&](const std::string& directory) {
    return path_exists(formatted("{}/{}", directory, part->name));
  };
  if (std::ranges::any_of(nvrtc.include_directories, has_part)) return;
  refuse_missing(rest.substr(0, rest.find('"')), part->component, nvrtc.path, log);
}

void check_host_headers(std::string_view log, std::string_view nvcc) {
  for (const auto& [header, component] : kHostHeaders) {
    if (log.find(formatted("error: {}: No such file", header)) != std::string_view::npos)
      refuse_missing(header, component, nvcc, log);
  }
}

}  // namespace cubin::compiler
