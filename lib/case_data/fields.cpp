#include "case_data/fields.hpp"

#include <map>

#include "data/fields.hpp"

namespace cubin::case_data {

void mark_poisoned_bytes(const plan::Plan& plan, std::size_t storage, device::Address address,
                         device::Monitor& monitor) {
  std::map<std::uint64_t, std::uint64_t> set;  // The start and the end of each field that has values.
  for (const std::size_t index : plan.buffers[storage].fields) {
    const numeric::Field& field = plan.buffers[index].field->place;
    if (!plan.buffers[index].is_poisoned() && field.size() != 0) set[field.offset] = field.offset + field.size();
  }
  const numeric::Field& any = plan.buffers[plan.buffers[storage].fields.front()].field->place;
  if (set.empty()) return monitor.mark_never_written(address, any.records * any.record_size);
  set[any.record_size] = any.record_size;
  for (std::uint64_t record = 0; record < any.records; ++record) {
    std::uint64_t gap = 0;
    for (const auto& [start, end] : set) {
      if (gap < start) monitor.mark_never_written(address + record * any.record_size + gap, start - gap);
      gap = end;
    }
  }
}

device::UnsetResults unset_in_field(const numeric::Field& field, const device::UnsetResults& storage) {
  if (storage.bits.empty()) return {};
  return {data::unpack_field(field, storage.bits), [field, origin_at = storage.origin_at](std::uint64_t offset) {
            return origin_at(field.packed_offset(offset));
          }};
}

}  // namespace cubin::case_data
