#include "compiler/hip_headers.hpp"

#include "support/format.hpp"

namespace cubin::compiler {
namespace {

// HIP's warp functions take no mask: the whole warp calls them, as with HIP's own port to NVIDIA.
constexpr const char* kRuntime = R"(#pragma once
#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__ 1
#endif
#define __HIP_DEVICE_COMPILE__ 1
#define __shfl(...) __shfl_sync(0xffffffffu, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(0xffffffffu, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(0xffffffffu, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(0xffffffffu, __VA_ARGS__)
// Not macros, because libcu++ has types of these names.
__device__ inline int __all(int predicate) { return __all_sync(0xffffffffu, predicate); }
__device__ inline int __any(int predicate) { return __any_sync(0xffffffffu, predicate); }
#define __ballot(predicate) static_cast<unsigned long long>(__ballot_sync(0xffffffffu, predicate))
#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
__device__ inline unsigned __lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
)";

constexpr const char* kBfloat16 = R"(#pragma once
#include <cuda_bf16.h>
typedef __nv_bfloat16 __hip_bfloat16;
typedef __nv_bfloat162 __hip_bfloat162;
typedef __nv_bfloat16 hip_bfloat16;
)";

std::string runtime_header() {
  std::string text = kRuntime;
  for (const auto& [head, value] : hip_macros()) text += formatted("#define {} {}\n", head, value);
  return text;
}

std::string hip_complex_header() {
  std::string text = "#pragma once\n#include <cuComplex.h>\n";
  for (const char* name : {"Complex", "FloatComplex", "DoubleComplex"})
    text += formatted("typedef cu{0} hip{0};\n#define make_hip{0} make_cu{0}\n", name);
  for (const char* name : {"Creal", "Cimag", "Conj", "Cadd", "Csub", "Cmul", "Cdiv", "Cabs", "Cfma"}) {
    text += formatted("#define hip{0} cu{0}\n#define hip{0}f cu{0}f\n", name);
  }
  return text;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> hip_macros() {
  std::vector<std::pair<std::string, std::string>> macros{
      {"HIP_DYNAMIC_SHARED(type, name)", "extern __shared__ type name[];"}, {"HIP_KERNEL_NAME(...)", "__VA_ARGS__"}};
  for (const auto& [hip, cuda] : {std::pair("ThreadIdx", "threadIdx"),
                                  {"BlockIdx", "blockIdx"},
                                  {"BlockDim", "blockDim"},
                                  {"GridDim", "gridDim"}}) {
    for (const char axis : {'x', 'y', 'z'})
      macros.emplace_back(formatted("hip{}_{}", hip, axis), formatted("{}.{}", cuda, axis));
  }
  return macros;
}

std::vector<Header> hip_headers() {
  return {{kHipRuntimeName, runtime_header()},
          {"hip/hip_bf16.h", kBfloat16},
          {"hip/hip_bfloat16.h", "#include <hip/hip_bf16.h>\n"},
          {"hip/hip_complex.h", hip_complex_header()},
          {"hip/hip_cooperative_groups.h", "#include <cooperative_groups.h>\n"},
          {"hip/hip_fp16.h", "#include <cuda_fp16.h>\n"},
          {"hip/hip_runtime_api.h", ""},
          {"hip/hip_vector_types.h", ""}};
}

}  // namespace cubin::compiler
