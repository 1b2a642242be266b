// What all data kernels use: the status that they report, and ways to share out and access elements.
#pragma once

#include "device_data/jobs.hpp"

namespace cubin::device_data {

using namespace numeric;

extern "C" {
__device__ KernelStatus status;
}

__device__ inline Word thread_number() { return Word{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline Word thread_count() { return Word{gridDim.x} * blockDim.x; }
__device__ inline Word latest(const Word& shared) { return *static_cast<const volatile Word*>(&shared); }

__device__ inline Word load(ElementType type, Word array, Word index) {
  switch (size_of(type)) {
    case 1: return reinterpret_cast<const std::uint8_t*>(array)[index];
    case 2: return reinterpret_cast<const std::uint16_t*>(array)[index];
    case 4: return reinterpret_cast<const std::uint32_t*>(array)[index];
    default: return reinterpret_cast<const std::uint64_t*>(array)[index];
  }
}

__device__ inline void store(ElementType type, Word array, Word index, Word bits) {
  switch (size_of(type)) {
    case 1: reinterpret_cast<std::uint8_t*>(array)[index] = bits; return;
    case 2: reinterpret_cast<std::uint16_t*>(array)[index] = bits; return;
    case 4: reinterpret_cast<std::uint32_t*>(array)[index] = bits; return;
    default: reinterpret_cast<std::uint64_t*>(array)[index] = bits;
  }
}

/// Reads an array of one-byte flags. A null array has every flag set.
__device__ inline bool is_set(Word flags, Word index) { return flags == 0 || load(ElementType::u8, flags, index) != 0; }

/// Nanoseconds since any thread of the launch first read the clock.
__device__ inline std::int64_t elapsed() {
  Word now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  Word start = latest(status.start_time);
  if (start == 0) start = atomicCAS(&status.start_time, 0, now);
  return start == 0 ? 0 : std::int64_t(now - start);
}

/// What a thread moves in one access. Arrays and their chunks start at multiples of its alignment,
/// which is at most that of a buffer which ends at guard pages.
template <typename Bits, unsigned Count>
struct alignas(Count * sizeof(Bits) < kVectorBytes ? Count * sizeof(Bits) : kVectorBytes) Group {
  Bits bits[Count];
};

template <unsigned Count>
struct GroupSize {
  static constexpr unsigned value = Count;
};

/// Shares out elements `first` to `first + count` in groups, with the remainder in groups of one. Calls
/// `visit(size, group's number, first index)`, in ascending order, until that returns false.
template <unsigned Count, typename Visit>
__device__ void for_groups(Word first, Word count, Visit visit) {
  for (Word group = thread_number(); group < count / Count; group += thread_count()) {
    if (!visit(GroupSize<Count>(), group, (first / Count + group) * Count)) return;
  }
  if constexpr (Count > 1) {
    for (Word offset = count / Count * Count + thread_number(); offset < count; offset += thread_count()) {
      if (!visit(GroupSize<1>(), offset, first + offset)) return;
    }
  }
}

}  // namespace cubin::device_data
