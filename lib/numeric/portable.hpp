// The basis of the portable headers: those that both the host's compiler and NVRTC compile, and that must give the same
// bits on both. They use C++17, no standard header beyond the three below, and only the operations that IEEE 754
// defines exactly. Neither compiler may contract them into fused multiply-adds. device_data/CMakeLists.txt lists them.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define CUBIN_PORTABLE __host__ __device__ inline
#define CUBIN_PORTABLE_CALL __host__ __device__ __noinline__  // For long functions, whose copies would slow compiling.
#else
#define CUBIN_PORTABLE inline
#define CUBIN_PORTABLE_CALL inline
#endif

namespace cubin::numeric {

#ifdef __CUDA_ARCH__
inline constexpr bool kIsDevice = true;
#else
inline constexpr bool kIsDevice = false;
#endif

template <typename To, typename From>
CUBIN_PORTABLE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// A mask of the lowest `count` bits, for a count from 1 to 64.
CUBIN_PORTABLE constexpr std::uint64_t low_bits(int count) { return ~std::uint64_t{0} >> (64 - count); }

/// Exact for exponents from -1022 to 1023.
CUBIN_PORTABLE double power_of_two(int exponent) {
  return bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

CUBIN_PORTABLE double infinity() { return bit_cast<double>(std::uint64_t{0x7ff0000000000000}); }
CUBIN_PORTABLE double quiet_nan() { return bit_cast<double>(std::uint64_t{0x7ff8000000000000}); }
CUBIN_PORTABLE bool is_nan(double value) { return !(fabs(value) <= infinity()); }
CUBIN_PORTABLE bool is_finite(double value) { return fabs(value) < infinity(); }

}  // namespace cubin::numeric
