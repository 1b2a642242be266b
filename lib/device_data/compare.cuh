// The bodies of the kernels that compare a buffer with its expected values.
#pragma once

#include "device_data/grid.cuh"

namespace cubin::device_data {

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

}  // namespace cubin::device_data
