#pragma once

#include "device/device.hpp"

namespace cubin::device::hip {

/// The kernel's driver and the runtime. Many machines have just one: a desktop's graphics, or a build server's ROCm.
bool has_driver();

int count_devices();
Properties query_properties(int ordinal);
std::uint64_t memory_bytes(int ordinal);

/// An AMD GPU. It belongs to the calling thread.
std::unique_ptr<Device> open_device(int ordinal);

}  // namespace cubin::device::hip
