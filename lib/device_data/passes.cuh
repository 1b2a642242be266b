// The bodies of the data kernels: each makes one pass over a buffer. A Source is a class derived from Outcome whose
// `Word at(Word index)` returns an element's bits.
#pragma once

#include "device_data/evaluation.cuh"
#include "device_data/product.cuh"
#include "numeric/ordering.hpp"
#include "numeric/permutation.hpp"

namespace cubin::device_data {

struct PoisonSource : Outcome {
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

__device__ inline void report(const Outcome& outcome, Word index) {
  if (outcome.has_dropped_nan) atomicOr(&status.flags, data::kDroppedNan);
  if (!outcome.has_stopped) return;
  atomicMin(&status.first_stop, index);
  if (thread_count() == 1) status.stop = outcome.stop;
}

template <typename Bits, unsigned Count, bool IsSelective, typename Source>
__device__ void fill(const FillJob& job, Source source) {
  for_groups<Count>(job.first, job.count, [&](auto size, Word number, Word index) {
    Group<Bits, size.value> group;
#pragma unroll
    for (unsigned offset = 0; offset < size.value; ++offset)
      group.bits[offset] = !IsSelective || is_set(job.selected, index + offset) ? source.at(index + offset) : 0;
    if (job.destination != 0) reinterpret_cast<decltype(group)*>(job.destination)[number] = group;
    report(source, index);
    return !source.has_stopped;
  });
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
    auto& destination = reinterpret_cast<decltype(group)*>(job.destination)[number];
    if (number < job.count / kSize) {
      destination = group;
      continue;
    }
#pragma unroll
    for (unsigned place = 0; place < kSize; ++place) {
      if (place < job.count % kSize) destination.bits[place] = group.bits[place];
    }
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

/// An element of one of the job's arrays, which may be null.
__device__ inline Word bits_in(const CompareJob& job, Word array, Word index) {
  return array == 0 ? 0 : load(job.rule.type, array, index - job.first);
}

__device__ inline data::Element::OtherPart other_part_of(const CompareJob& job, Word index) {
  if (!job.rule.is_complex || !job.has_expected_values) return {};
  const Word other = index ^ 1;
  return {is_set(job.selected, other), bits_in(job, job.final, other), bits_in(job, job.expected, other),
          bits_in(job, job.initial, other)};
}

__device__ inline data::Element element_of(const CompareJob& job, Word index) {
  const Word got = bits_in(job, job.final, index);
  const Word initial = bits_in(job, job.initial, index);
  const bool is_poisoned = !job.rule.has_initial_values;
  const bool is_unchanged = is_poisoned ? job.poison.may_give(got) && got == job.poison.at(index) : got == initial;
  return {index,
          got,
          bits_in(job, job.expected, index),
          initial,
          job.has_expected_values && is_set(job.selected, index),
          is_unchanged,
          is_poisoned && is_unchanged && !job.poison.is_small() && is_set(job.unwritten, index),
          other_part_of(job, index)};
}

/// Adds a whole warp's findings to the status. Most warps have nothing new, and then need no atomic operation.
__device__ inline void report_scan(unsigned flags, data::Spread<Word> spread) {
  for (int distance = 16; distance != 0; distance /= 2) {
    const auto other = [distance](auto own) { return __shfl_xor_sync(~0U, own, distance); };
    flags |= other(flags);
    spread.merge({other(spread.least), other(spread.greatest), other(spread.largest_change),
                  other(spread.greatest_floor), other(spread.least_ceiling)});
  }
  if (threadIdx.x % 32 != 0) return;
  const volatile KernelStatus& known = status;
  if ((flags & ~known.flags) != 0) atomicOr(&status.flags, flags);
  if (spread.least < known.spread.least) atomicMin(&status.spread.least, spread.least);
  if (spread.greatest > known.spread.greatest) atomicMax(&status.spread.greatest, spread.greatest);
  if (spread.greatest_floor > known.spread.greatest_floor)
    atomicMax(&status.spread.greatest_floor, spread.greatest_floor);
  if (spread.least_ceiling < known.spread.least_ceiling) atomicMin(&status.spread.least_ceiling, spread.least_ceiling);
  if (spread.largest_change > known.spread.largest_change)  // Positive doubles are ordered as their bits are.
    atomicMax(reinterpret_cast<Word*>(&status.spread.largest_change), numeric::bit_cast<Word>(spread.largest_change));
}

/// Repeats part of the job as constants, which leaves far less code to compile and to run. A plain rule has none of the
/// rarer features.
template <ElementType Type, bool IsPlain>
__device__ void specialize(CompareJob& job) {
  if (IsPlain) job.rule = {Type, job.rule.tolerance, job.rule.has_initial_values};
  job.rule.type = job.poison.type = Type;
}

/// A scan's shortcut. Once zeros and the initial values have failed, elements that have exactly their expected bits,
/// and are neither poison nor special, can only widen the spread. Returns false, having done nothing, for any others.
template <typename Bits, unsigned Count>
__device__ bool add_if_exact(const CompareJob& job, const Group<Bits, Count>& got, const Group<Bits, Count>& want,
                             unsigned flags, data::Spread<Bits>& spread) {
  const data::Rule& rule = job.rule;
  const unsigned settled = data::kZerosFail | (rule.has_initial_values ? data::kInitialFails : 0);
  bool is_exact = (flags & settled) == settled && !job.poison.is_small();
  const Poison poison{rule.type};
  auto least = spread.least;
  auto greatest = spread.greatest;
#pragma unroll
  for (unsigned at = 0; at < Count; ++at) {
    const Bits bits = want.bits[at];
    is_exact &= (got.bits[at] == bits) & !(rule.has_initial_values ? rule.is_special(bits) : poison.may_give(bits));
    const auto rank = static_cast<Bits>(rank_of(rule.type, bits));
    least = rank < least ? rank : least;
    greatest = rank > greatest ? rank : greatest;
  }
  if (is_exact && !rule.is_tight()) {
    spread.least = least;
    spread.greatest = greatest;
  }
  return is_exact;
}

/// Finds only the flags and the spread. The template's arguments repeat the job.
template <ElementType Type, typename Bits, bool HasInitial, bool IsSelective, bool IsPlain>
__device__ void scan_elements(CompareJob job) {
  specialize<Type, IsPlain>(job);
  job.has_expected_values = true;
  job.rule.has_initial_values = HasInitial;
  if (!HasInitial) job.initial = 0;
  if (!IsSelective) job.selected = 0;
  constexpr unsigned kCount = IsPlain && !IsSelective ? kVectorBytes / sizeof(Bits) : 1;
  unsigned flags = 0;
  data::Spread<Bits> spread;
  for (Word start = thread_number() * kCount; start < job.count; start += thread_count() * kCount) {
    const Word end = start + kCount < job.count ? start + kCount : job.count;
    const auto group_in = [start](Word array) {
      return reinterpret_cast<const Group<Bits, kCount>*>(array)[start / kCount];
    };
    if (kCount > 1 && end - start == kCount &&
        add_if_exact(job, group_in(job.final), group_in(job.expected), flags, spread))
      continue;
#pragma unroll 1  // Copies of this body would take most of the time of compiling.
    for (Word offset = start; offset < end; ++offset) {
      const data::Element element = element_of(job, job.first + offset);
      flags |= job.rule.flags_of(element, flags);
      spread.add(job.rule, element, flags);
    }
  }
  report_scan(flags,
              {spread.least, spread.greatest, spread.largest_change, spread.greatest_floor, spread.least_ceiling});
}

__device__ inline void flag_difference(const DifferenceJob& job) {
  Word differing = 0;
  for_groups<kVectorBytes>(0, job.size, [&](auto size, Word number, Word) {
    if constexpr (size.value == 1) {
      differing |= load(ElementType::u8, job.one, number) ^ load(ElementType::u8, job.other, number);
    } else {
      const auto one = reinterpret_cast<const Group<Word, 2>*>(job.one)[number];
      const auto other = reinterpret_cast<const Group<Word, 2>*>(job.other)[number];
      differing |= (one.bits[0] ^ other.bits[0]) | (one.bits[1] ^ other.bits[1]);
    }
    return true;
  });
  if (differing != 0) status.flags = data::kChanged;
}

/// Counts and locates the problems, adding them to the block's comparison.
template <ElementType Type, bool IsPlain>
__device__ void compare_in_detail(CompareJob job) {
  specialize<Type, IsPlain>(job);
  data::Comparison own;
  for_groups<1>(job.first, job.count, [&](auto, Word, Word index) {
    const data::Element element = element_of(job, index);
    own.map.add(job.grid, index, own.add(job.rule, job.axes, element));
    return true;
  });
  for (unsigned turn = 0; turn < blockDim.x; ++turn) {
    if (turn == threadIdx.x) reinterpret_cast<data::Comparison*>(job.comparisons)[blockIdx.x].merge(own);
    __syncthreads();
  }
}

__device__ inline void replace_unselected(const SortJob& job) {
  for_groups<1>(0, job.count, [&](auto, Word, Word index) {
    if (!is_set(job.selected, index)) store(job.type, job.array, index, last_in_order(job.type));
    return true;
  });
}

__device__ inline void order_pairs(const SortJob& job) {
  for_groups<1>(0, job.count, [&](auto, Word, Word index) {
    const Word position = index % job.row_length;
    const Word partner = position ^ job.partner_bits;
    if (partner < position || partner >= job.row_length) return true;
    const Word partner_index = index - position + partner;
    const Word first = load(job.type, job.array, index);
    const Word second = load(job.type, job.array, partner_index);
    if (sorts_before(job.type, second, first)) {
      store(job.type, job.array, index, second);
      store(job.type, job.array, partner_index, first);
    }
    return true;
  });
}

__device__ inline void move_field_bytes(const FieldJob& job) {
  auto* const dense = reinterpret_cast<std::uint8_t*>(job.dense);
  auto* const storage = reinterpret_cast<std::uint8_t*>(job.storage);
  const Word size = job.field.size();
  for_groups<1>(0, job.field.records * size, [&](auto, Word, Word index) {
    if (job.packs) {
      job.field.pack(index / size, index % size, dense, storage);
    } else {
      job.field.unpack(index / size, index % size, storage, dense);
    }
    return true;
  });
}

__device__ inline void narrow_mask(const NarrowJob& job) {
  for_groups<1>(0, job.count, [&](auto, Word, Word index) {
    reinterpret_cast<std::uint8_t*>(job.mask)[index] =
        (job.is_first || is_set(job.mask, index)) && load(job.poison.type, job.final, index) == job.poison.at(index);
    return true;
  });
}

}  // namespace cubin::device_data
