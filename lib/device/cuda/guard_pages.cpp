#include "device/cuda/cuda_objects.hpp"

#include "launcher/driver.hpp"
#include "support/error.hpp"

namespace cubin::device {
namespace {

using detail::check;
using detail::driver;

constexpr const char* kCannotMap = "cannot map memory between guard pages";

/// A buffer in the middle of an address range of its own.
class GuardedMemory final : public Memory {
 public:
  GuardedMemory(CUdevice gpu, CUstream stream) : stream_(stream) {
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu};
  }

  ~GuardedMemory() override {
    driver().cuStreamSynchronize(stream_);  // Unmapping does not wait for the work that uses the memory.
    for (const auto& [start, size] : mappings_) driver().cuMemUnmap(start, size);
    if (reservation_ != 0) driver().cuMemAddressFree(reservation_, reserved_bytes_);
  }

  /// Not in the constructor, so that the destructor frees what a failure leaves.
  void create(std::uint64_t size, const GuardPages& pages) {
    std::size_t page_bytes = 0;
    check(driver().cuMemGetAllocationGranularity(&page_bytes, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
          kCannotMap);
    const std::uint64_t mapped_bytes = align_up(size, page_bytes);
    reserved_bytes_ = mapped_bytes + 2 * kUnmappedBytes;
    check(driver().cuMemAddressReserve(&reservation_, reserved_bytes_, 0, 0, 0), kCannotMap);
    const Address start = reservation_ + kUnmappedBytes;
    const Address end = start + mapped_bytes;
    address_ = pages.side == Side::start ? start : end - align_up(size, GuardPages::kAlignmentAtEnd);
    if (size != 0) map(mapped_bytes, {start});
    if (!pages.are_mapped) return;

    std::vector<Address> margins;
    for (std::uint64_t distance = 0; distance < kMappedBytes; distance += kMarginBytes)
      margins.insert(margins.end(), {start - distance - kMarginBytes, end + distance});
    map(kMarginBytes, margins);
  }

  [[nodiscard]] Address address() const override { return address_; }

 private:
  // On each side. A signed 32-bit index of floats reaches no further than the first.
  static constexpr std::uint64_t kUnmappedBytes = std::uint64_t{8} << 30;
  static constexpr std::uint64_t kMappedBytes = std::uint64_t{256} << 20;
  static constexpr std::uint64_t kMarginBytes = std::uint64_t{32} << 20;  // The memory that is repeated over those.

  /// Maps the same new memory at each of the addresses.
  void map(std::uint64_t size, const std::vector<Address>& addresses) {
    CUmemGenericAllocationHandle handle = 0;
    check(driver().cuMemCreate(&handle, size, &properties_, 0), kCannotMap);
    const auto release = [](const CUmemGenericAllocationHandle* held) { driver().cuMemRelease(*held); };
    const std::unique_ptr<CUmemGenericAllocationHandle, decltype(release)> held(&handle);  // Mappings outlive it.
    const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    for (const Address address : addresses) {
      check(driver().cuMemMap(address, size, 0, handle, 0), kCannotMap);
      mappings_.emplace_back(address, size);
      check(driver().cuMemSetAccess(address, size, &access, 1), kCannotMap);
    }
  }

  CUstream stream_;
  CUmemAllocationProp properties_{};
  CUdeviceptr reservation_ = 0;
  std::uint64_t reserved_bytes_ = 0;
  std::vector<std::pair<Address, std::uint64_t>> mappings_;
  Address address_ = 0;
};

}  // namespace

std::unique_ptr<Memory> allocate_between_guard_pages(std::uint64_t size, const GuardPages& pages, CUdevice gpu,
                                                     CUstream stream) {
#define CUBIN_REQUIRE(function) \
  if (driver().function == nullptr) unsupported("the NVIDIA driver lacks {}, which guard pages need", #function);
  CUBIN_VIRTUAL_MEMORY_DRIVER_FUNCTIONS(CUBIN_REQUIRE)
#undef CUBIN_REQUIRE
  auto memory = std::make_unique<GuardedMemory>(gpu, stream);
  memory->create(size, pages);
  return memory;
}

}  // namespace cubin::device
