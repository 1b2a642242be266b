#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace cubin::emulator {

/// For an array that will be used densely. Faulting it in page by page can take longer than the work on it.
inline void prefer_huge_pages(void* array, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(array)) % kHugePage;
  if (bytes >= skipped + kHugePage)
    madvise(static_cast<char*>(array) + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace cubin::emulator
