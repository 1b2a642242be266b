#include "device/hip/runtime.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/shared_library.hpp"

namespace cubin::device::hip {
namespace {

std::vector<std::string> candidates() {
  return rocm_candidates("CUBIN_HIP", {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"});
}

std::string describe(const Runtime& api, Status status) {
  const char* const name = api.hipGetErrorName(status);
  return formatted("{} ({})", name != nullptr ? name : "an unknown error", static_cast<int>(status));
}

Runtime load() {
  const SharedLibrary library(candidates(),
                              "the HIP runtime could not be loaded; install ROCm, or set ROCM_PATH to it");
  Runtime api;
#define CUBIN_REQUIRE(function, ...) api.function = library.require<decltype(api.function)>(#function);
  CUBIN_HIP_FUNCTIONS(CUBIN_REQUIRE)
  CUBIN_REQUIRE(hipGetErrorName, Status)
#undef CUBIN_REQUIRE
  api.hipModuleLaunchCooperativeKernel =
      library.find<decltype(api.hipModuleLaunchCooperativeKernel)>("hipModuleLaunchCooperativeKernel");
  api.get_properties = library.find<decltype(api.get_properties)>("hipGetDevicePropertiesR0600");
  api.architecture_offset = api.get_properties != nullptr ? kArchitectureOffset : kArchitectureOffsetInRocm5;
  if (api.get_properties == nullptr)
    api.get_properties = library.require<decltype(api.get_properties)>("hipGetDeviceProperties");

  if (const Status status = api.hipInit(0); status != Status::hipSuccess) {
    unsupported("{} sees no AMD GPU: {}; it needs the amdgpu driver, and access to /dev/kfd", library.path(),
                describe(api, status));
  }
  return api;
}

ErrorKind kind_of(Status status) {
  switch (status) {
    case Status::hipErrorIllegalAddress:
    case Status::hipErrorLaunchTimeOut:
    case Status::hipErrorAssert:
    case Status::hipErrorLaunchFailure: return ErrorKind::fault;
    case Status::hipErrorInvalidImage: return ErrorKind::invalid;
    default: return ErrorKind::unsupported;
  }
}

}  // namespace

bool is_installed() {
  const std::vector<std::string> names = candidates();
  return std::any_of(names.begin(), names.end(), SharedLibrary::is_installed);
}

const Runtime& runtime() {
  static const Runtime api = load();
  return api;
}

void check(Status status, std::string_view failed_action) {
  if (status != Status::hipSuccess)
    throw Error(kind_of(status), formatted("{}: {}", failed_action, describe(runtime(), status)));
}

}  // namespace cubin::device::hip
