// The bodies of the kernels that fill arrays. A Source is a class derived from Outcome whose `Word at(Word index)`
// returns an element's bits.
#pragma once

#include "device_data/evaluation.cuh"
#include "numeric/permutation.hpp"
#include "numeric/random.hpp"

namespace cubin::device_data {

struct PoisonSource : Outcome {
  static constexpr bool kTakesAnyIndex = true;

  __device__ explicit PoisonSource(Poison poison) : poison(poison) {}
  __device__ Word at(Word index) const { return poison.at(index); }

  Poison poison;
};

struct PermutationSource : Outcome {
  __device__ PermutationSource(ElementType type, RandomStream stream, Permutation permutation)
      : type(type), stream(stream), permutation(permutation) {}
  __device__ Word at(Word index) const { return permutation.element(type, stream, index); }

  ElementType type;
  RandomStream stream;
  Permutation permutation;
};

__device__ inline void report(const Outcome& outcome, Word index) {
  if (outcome.has_dropped_nan) atomicOr(&status.flags, data::kDroppedNan);
  if (!outcome.has_stopped) return;
  atomicMin(&status.first_stop, index);
  if (thread_count() == 1) status.stop = outcome.stop;
}

/// The job's last group may be cut short.
template <typename Bits, unsigned Count>
__device__ void store_group(const FillJob& job, Word number, const Group<Bits, Count>& group) {
  auto& destination = reinterpret_cast<Group<Bits, Count>*>(job.destination)[number];
  if (number < job.count / Count) {
    destination = group;
    return;
  }
#pragma unroll
  for (unsigned place = 0; place < Count; ++place) {
    if (place < job.count % Count) destination.bits[place] = group.bits[place];
  }
}

/// The job must start at a multiple of the group's size. A last group that is cut short repeats its last element.
template <typename Bits, unsigned Count, bool IsSelective, typename Source>
__device__ void fill(const FillJob& job, Source source) {
  const Word last = job.first + job.count - 1;
  for (Word number = thread_number(); number * Count < job.count && !source.has_stopped; number += thread_count()) {
    const Word first = (job.first / Count + number) * Count;
    Group<Bits, Count> group;
#pragma unroll
    for (unsigned place = 0; place < Count; ++place) {
      const Word index = Source::kTakesAnyIndex || first + place < last ? first + place : last;
      group.bits[place] = !IsSelective || is_set(job.selected, index) ? source.at(index) : 0;
    }
    if (job.destination != 0) store_group(job, number, group);
    report(source, first);
  }
}

/// The job must start at a multiple of the group's size.
template <ElementType Type, typename Bits, typename Distribution>
__device__ void fill_random(const FillJob& job, RandomStream stream, Distribution distribution) {
  constexpr unsigned kSize = RandomBits::kPlaces;
  for (Word number = thread_number(); number * kSize < job.count; number += thread_count()) {
    const RandomBits random(stream, distribution.needs_wide_bits(Type), job.first / kSize + number);
    Group<Bits, kSize> group;
#pragma unroll
    for (unsigned place = 0; place < kSize; ++place) group.bits[place] = distribution.element(Type, random, place);
    store_group(job, number, group);
  }
}

/// One stage of an element with spread reductions. The last stage has a single thread.
template <typename Bits, typename Source>
__device__ void fill_spread(const FillJob& job, Source source) {
  const Bits bits = is_set(job.selected, job.first) ? source.at(job.first) : 0;
  if (thread_count() != 1) return;
  if (job.destination != 0) *reinterpret_cast<Bits*>(job.destination) = bits;
  report(source, job.first);
}

}  // namespace cubin::device_data
