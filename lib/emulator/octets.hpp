// An octet is a word of eight lanes in a row, as one vector of the host or two. It serves where compilers do not
// vectorise a loop over the lanes well. Pass it by reference, since the way to pass it by value varies with the target.
#pragma once

#include "emulator/lanes.hpp"
#include "support/vectorized.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cubin::emulator {

using Octet = std::uint32_t __attribute__((vector_size(4 * kOctetSize)));

/// The octet that any 32 bytes hold.
// NOLINTNEXTLINE(modernize-use-using): clang takes the attributes only in this form.
typedef Octet StoredOctet __attribute__((aligned(1), may_alias));

inline StoredOctet& octet_at(void* bytes) { return *static_cast<StoredOctet*>(bytes); }
inline const StoredOctet& octet_at(const void* bytes) { return *static_cast<const StoredOctet*>(bytes); }
inline StoredOctet& octet_of(VectorRegister& reg, unsigned octet) { return octet_at(&reg[octet * kOctetSize]); }
inline const StoredOctet& octet_of(const VectorRegister& reg, unsigned octet) {
  return octet_at(&reg[octet * kOctetSize]);
}

inline constexpr Octet kOctetLanes{0, 1, 2, 3, 4, 5, 6, 7};

template <typename Visit>
[[gnu::always_inline]] inline void for_each_octet(const Visit& visit) {
#pragma GCC unroll 4
  for (unsigned octet = 0; octet < kOctets; ++octet) visit(octet);
}

template <typename Target>
[[gnu::always_inline]] inline bool is_zero(Target /*target*/, const Octet& octet) {
  const auto pairs = std::bit_cast<std::array<std::uint64_t, 4>>(octet);
  return (pairs[0] | pairs[1] | pairs[2] | pairs[3]) == 0;
}

/// Stores `word_at(lane)` for the lanes of an octet.
template <typename Target, typename Word>
[[gnu::always_inline]] inline void assemble(Target /*target*/, void* to, const Word& word_at) {
  octet_at(to) = Octet{word_at(0), word_at(1), word_at(2), word_at(3), word_at(4), word_at(5), word_at(6), word_at(7)};
}

#ifdef __x86_64__
/// Unless the function itself has the target, gcc stores word by word, and the next step's loads must wait for that.
template <typename Word>
[[CUBIN_AVX2]] inline void assemble(VectorTarget<InstructionSet::avx2> /*target*/, void* to, const Word& word_at) {
  octet_at(to) = Octet{word_at(0), word_at(1), word_at(2), word_at(3), word_at(4), word_at(5), word_at(6), word_at(7)};
}

[[CUBIN_AVX2]] inline bool is_zero(VectorTarget<InstructionSet::avx2> /*target*/, const Octet& octet) {
  return _mm256_testz_si256(reinterpret_cast<__m256i>(octet), reinterpret_cast<__m256i>(octet)) != 0;
}
#endif

}  // namespace cubin::emulator
