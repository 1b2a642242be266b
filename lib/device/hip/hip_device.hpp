#pragma once

#include "device/device.hpp"

namespace cubin::device::hip {

/// Whether both the Linux driver and the HIP runtime are installed. Desktops often have only the first, and build
/// servers only the second.
bool has_driver();

int count_devices();
Properties query_properties(int ordinal);
std::uint64_t memory_bytes(int ordinal);

/// An AMD GPU. It belongs to the calling thread.
std::unique_ptr<Device> open_device(int ordinal);

}  // namespace cubin::device::hip
