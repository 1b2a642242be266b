// The passes over a buffer. A source has `Word at(Word index)` and `doubt`; a pass returns its offload::Sign bits.
#pragma once

#include "numeric/random.hpp"
#include "numeric/tolerance.hpp"
#include "offload/evaluation.cuh"
#include "offload/signs.hpp"

namespace cubin::offload {

struct Array {
  ElementType type;
  Word address;
  Word count;
  unsigned run;  ///< How many neighbours a thread takes at a time.
};

template <typename Distribution>
struct RandomSource {
  __device__ RandomSource(ElementType type, RandomStream stream, Distribution distribution)
      : type(type), distribution(distribution), bits(stream, distribution.needs_wide_bits(type)) {}
  __device__ Word at(Word index) { return distribution.element(type, bits, index); }

  ElementType type;
  Distribution distribution;
  RandomBits bits;
  bool doubt = false;
};

struct PoisonSource {
  __device__ Word at(Word index) const { return poison.at(index); }

  Poison poison;
  bool doubt = false;
};

struct StoredSource {
  __device__ Word at(Word index) const { return load(type, address, index); }

  ElementType type;
  Word address;
  bool doubt = false;
};

struct Everywhere {
  __device__ static Word at(Word /*index*/) { return 1; }

  bool doubt = false;
};

template <typename Visit>
__device__ unsigned visit_elements(const Array& array, Visit visit) {
  const Word stride = Word{gridDim.x} * blockDim.x * array.run;
  unsigned signs = 0;
  for (Word first = (Word{blockIdx.x} * blockDim.x + threadIdx.x) * array.run;
       first < array.count && (signs & kDoubt) == 0; first += stride) {
#pragma unroll
    for (unsigned offset = 0; offset < array.run; ++offset) {
      if (first + offset < array.count) signs |= visit(first + offset);
    }
  }
  return signs;
}

/// `copy` is a second place for the same elements, or the array's own.
template <typename Source>
__device__ unsigned fill(const Array& array, Word copy, Source source) {
  return visit_elements(array, [&](Word index) {
    const Word bits = source.at(index);
    store(array.type, array.address, index, bits);
    if (copy != array.address) store(array.type, copy, index, bits);
    return source.doubt ? kDoubt : 0U;
  });
}

template <typename Source>
__device__ unsigned check_untouched(const Array& array, Source source) {
  return visit_elements(array, [&](Word index) {
    const bool is_same = load(array.type, array.address, index) == source.at(index);
    return is_same && !source.doubt ? 0U : kDoubt;
  });
}

template <bool IsPoisoned, typename Initial, typename Expected, typename Where>
__device__ unsigned check_expected(const Array& array, Initial initial, Expected expected, Where where,
                                   Tolerance tolerance) {
  return visit_elements(array, [&](Word index) {
    const Word got = load(array.type, array.address, index);
    const Word before = initial.at(index);
    if (where.at(index) == 0) return got == before && !initial.doubt && !where.doubt ? kLeftOut : kDoubt;

    const Word want = expected.at(index);
    const auto signs_of = [&](Word stand_in, unsigned fails, unsigned differs) {
      const Difference apart = difference(array.type, stand_in, want);
      return (is_within(apart, tolerance) ? 0 : fails) | (apart.ulps != 0 ? differs : 0);
    };
    const bool is_right = got == want || is_within(difference(array.type, got, want), tolerance);
    // Either of these may be the poison's doing, which takes more trials to tell.
    const bool is_suspect =
        (IsPoisoned && got == before) || (is_float(array.type) && is_nan(decode_float(array.type, want)));
    return (is_right && !is_suspect && !initial.doubt && !expected.doubt && !where.doubt ? kCompared : kDoubt) |
           signs_of(0, kZerosFail, kZerosDiffer) | (IsPoisoned ? 0 : signs_of(before, kInitialFails, kInitialDiffers));
  });
}

/// Called by every thread of a block.
__device__ void report(unsigned* all_signs, unsigned signs) {
  for (int distance = 16; distance != 0; distance /= 2) signs |= __shfl_xor_sync(~0U, signs, distance);
  if (threadIdx.x % 32 == 0 && signs != 0) atomicOr(all_signs, signs);
}

}  // namespace cubin::offload
