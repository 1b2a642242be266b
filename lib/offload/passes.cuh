// The passes over a buffer. A source has `Word at(Word index)` and `doubt`; a pass returns its offload::Sign bits.
#pragma once

#include "numeric/random.hpp"
#include "numeric/tolerance.hpp"
#include "offload/evaluation.cuh"
#include "offload/signs.hpp"

namespace cubin::offload {

/// A thread takes `Run` neighbours at a time, in one access. The address is a multiple of 256.
template <ElementType Type, typename Bits, unsigned Run>
struct Array {
  static constexpr ElementType type = Type;
  struct alignas(Run * sizeof(Bits)) Neighbours {
    Bits bits[Run];
  };

  /// Gives `visit` each index with its element's bits, to read or else to set, and the thread's signs so far.
  template <bool Writes, typename Visit>
  __device__ unsigned visit_elements(Visit visit) const {
    const Word thread = Word{blockIdx.x} * blockDim.x + threadIdx.x;
    auto* const runs = reinterpret_cast<Neighbours*>(address);
    unsigned signs = 0;
    for (Word run = thread; run < count / Run && (signs & kDoubt) == 0; run += Word{gridDim.x} * blockDim.x) {
      Neighbours neighbours;
      if (!Writes) neighbours = runs[run];
#pragma unroll
      for (unsigned offset = 0; offset < Run; ++offset)
        signs |= visit(run * Run + offset, neighbours.bits[offset], signs);
      if (Writes) runs[run] = neighbours;
    }
    if (thread < count % Run)
      signs |= visit(count - 1 - thread, reinterpret_cast<Bits*>(address)[count - 1 - thread], signs);
    return signs;
  }

  Word address;
  Word count;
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

/// `copy` is a second place for the same elements, or the array's own.
template <typename Array, typename Source>
__device__ unsigned fill(Array array, Word copy, Source source) {
  return array.template visit_elements<true>([&](Word index, auto& bits, unsigned) {
    bits = source.at(index);
    if (copy != array.address) store(Array::type, copy, index, bits);
    return source.doubt ? kDoubt : 0U;
  });
}

template <typename Array, typename Source>
__device__ unsigned check_untouched(Array array, Source source) {
  return array.template visit_elements<false>([&](Word index, Word got, unsigned) {
    const bool is_same = got == source.at(index);
    return is_same && !source.doubt ? 0U : kDoubt;
  });
}

template <bool IsPoisoned, typename Array, typename Initial, typename Expected, typename Where>
__device__ unsigned check_expected(Array array, Initial initial, Expected expected, Where where, Tolerance tolerance) {
  constexpr ElementType type = Array::type;
  return array.template visit_elements<false>([&](Word index, Word got, unsigned so_far) {
    const auto unless_in_doubt = [&](unsigned signs) {
      return initial.doubt || expected.doubt || where.doubt ? kDoubt : signs;
    };
    if (where.at(index) == 0) return unless_in_doubt(got == initial.at(index) ? kLeftOut : kDoubt);

    const Word want = expected.at(index);
    if (got != want && !is_within(difference(type, got, want), tolerance)) return kDoubt;
    // Either of these may be the poison's doing, which takes more trials to tell.
    if (is_float(type) && (want & (top_bit(type) - 1)) > largest_finite(type) && is_nan(decode_float(type, want)))
      return kDoubt;
    if (IsPoisoned && Poison{type}.may_give(got) && got == initial.at(index)) return kDoubt;

    const auto signs_of = [&](Word stand_in, unsigned fails, unsigned differs) {
      const Difference apart = difference(type, stand_in, want);
      return (is_within(apart, tolerance) ? 0 : fails) | (apart.ulps != 0 ? differs : 0);
    };
    unsigned signs = kCompared;  // One element that fails settles each of these.
    if ((so_far & kZerosFail) == 0) signs |= signs_of(0, kZerosFail, kZerosDiffer);
    if (!IsPoisoned && (so_far & kInitialFails) == 0)
      signs |= signs_of(initial.at(index), kInitialFails, kInitialDiffers);
    return unless_in_doubt(signs);
  });
}

/// Called by every thread of a block.
__device__ void report(unsigned* all_signs, unsigned signs) {
  for (int distance = 16; distance != 0; distance /= 2) signs |= __shfl_xor_sync(~0U, signs, distance);
  if (threadIdx.x % 32 == 0 && signs != 0) atomicOr(all_signs, signs);
}

}  // namespace cubin::offload
