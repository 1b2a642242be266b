// The bodies of the small kernels that sort, pack or compare bits.
#pragma once

#include "device_data/grid.cuh"
#include "numeric/ordering.hpp"

namespace cubin::device_data {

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
