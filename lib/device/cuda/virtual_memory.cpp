#include "device/cuda/virtual_memory.hpp"

#include "launcher/driver.hpp"
#include "support/error.hpp"

namespace cubin::device {
namespace {

using detail::check;
using detail::driver;

constexpr const char* kCannotMap = "cannot map memory";

void require_virtual_memory() {
#define CUBIN_REQUIRE(function)     \
  if (driver().function == nullptr) \
    unsupported("the NVIDIA driver lacks {}, which guard pages and fixed addresses need", #function);
  CUBIN_VIRTUAL_MEMORY_DRIVER_FUNCTIONS(CUBIN_REQUIRE)
#undef CUBIN_REQUIRE
}

CUmemAllocationProp memory_of(CUdevice gpu) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu};
  return properties;
}

}  // namespace

VirtualMemory::VirtualMemory(std::uint64_t size, Address wanted_start, CUdevice gpu, CUstream stream)
    : gpu_(gpu), stream_(stream), size_(size) {
  require_virtual_memory();
  check(driver().cuMemAddressReserve(&start_, size, 0, wanted_start, 0), kCannotMap);
}

VirtualMemory::~VirtualMemory() {
  driver().cuStreamSynchronize(stream_);  // Unmapping does not wait for the work that uses the memory.
  for (const auto& [start, size] : mappings_) driver().cuMemUnmap(start, size);
  driver().cuMemAddressFree(start_, size_);
}

std::uint64_t VirtualMemory::page_bytes(CUdevice gpu) {
  require_virtual_memory();
  const CUmemAllocationProp properties = memory_of(gpu);
  std::size_t bytes = 0;
  check(driver().cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM), kCannotMap);
  return bytes;
}

void VirtualMemory::map(std::uint64_t size, const std::vector<Address>& addresses) {
  const CUmemAllocationProp properties = memory_of(gpu_);
  CUmemGenericAllocationHandle handle = 0;
  check(driver().cuMemCreate(&handle, size, &properties, 0), kCannotMap);
  const auto release = [](const CUmemGenericAllocationHandle* held) { driver().cuMemRelease(*held); };
  const std::unique_ptr<CUmemGenericAllocationHandle, decltype(release)> held(&handle);  // Mappings outlive it.
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  for (const Address address : addresses) {
    check(driver().cuMemMap(address, size, 0, handle, 0), kCannotMap);
    mappings_.emplace_back(address, size);
    check(driver().cuMemSetAccess(address, size, &access, 1), kCannotMap);
  }
}

}  // namespace cubin::device
