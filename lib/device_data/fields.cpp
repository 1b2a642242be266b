#include "device_data/fields.hpp"

namespace cubin::device_data {
namespace {

void move_fields(const case_data::Placement& placement, Kernels& kernels, bool packs) {
  device::Device& device = kernels.device();
  const std::vector<plan::Buffer>& buffers = placement.plan.buffers;
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    if (!buffers[index].is_storage()) continue;
    const device::Address address = placement.buffers[index].address;
    const std::uint64_t size = buffers[index].layout.size_in_bytes();
    // A variable may be in constant memory, so kernels work on a copy.
    const auto copy = buffers[index].variable ? device.allocate({buffers[index].layout.name, size}) : nullptr;
    if (copy) device.copy(copy->address(), address, size);
    for (const std::size_t field : buffers[index].fields) {
      const numeric::Field& place = buffers[field].field->place;
      kernels.launch("move_field", kernels.config_for(place.records * place.size()),
                     FieldJob{place, placement.buffers[field].address, copy ? copy->address() : address, packs});
    }
    if (copy && packs) device.copy(address, copy->address(), size);
    device.synchronize();
  }
}

}  // namespace

void pack_fields(const case_data::Placement& placement, Kernels& kernels) { move_fields(placement, kernels, true); }

void unpack_fields(const case_data::Placement& placement, Kernels& kernels) { move_fields(placement, kernels, false); }

}  // namespace cubin::device_data
