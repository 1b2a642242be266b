#include "device/cuda/cuda_objects.hpp"
#include "device/cuda/virtual_memory.hpp"

namespace cubin::device {
namespace {

/// A buffer in the middle of an address range of its own.
class GuardedMemory final : public Memory {
 public:
  GuardedMemory(std::uint64_t size, const GuardPages& pages, CUdevice gpu, CUstream stream)
      : mapped_bytes_(align_up(size, VirtualMemory::page_bytes(gpu))),
        range_(mapped_bytes_ + 2 * kUnmappedBytes, 0, gpu, stream) {
    const Address start = range_.start() + kUnmappedBytes;
    const Address end = start + mapped_bytes_;
    address_ = pages.side == Side::start ? start : end - align_up(size, GuardPages::kAlignmentAtEnd);
    if (size != 0) range_.map(mapped_bytes_, {start});
    if (!pages.are_mapped) return;
    std::vector<Address> margins;
    for (std::uint64_t distance = 0; distance < kMappedBytes; distance += kMarginBytes)
      margins.insert(margins.end(), {start - distance - kMarginBytes, end + distance});
    range_.map(kMarginBytes, margins);
  }

  [[nodiscard]] Address address() const override { return address_; }

 private:
  // On each side. A signed 32-bit index of floats reaches no further than the first.
  static constexpr std::uint64_t kUnmappedBytes = std::uint64_t{8} << 30;
  static constexpr std::uint64_t kMappedBytes = std::uint64_t{256} << 20;
  static constexpr std::uint64_t kMarginBytes = std::uint64_t{32} << 20;  // The memory that is repeated over those.

  std::uint64_t mapped_bytes_;
  VirtualMemory range_;
  Address address_ = 0;
};

}  // namespace

std::unique_ptr<Memory> allocate_between_guard_pages(std::uint64_t size, const GuardPages& pages, CUdevice gpu,
                                                     CUstream stream) {
  return std::make_unique<GuardedMemory>(size, pages, gpu, stream);
}

}  // namespace cubin::device
