#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// True even if the driver is broken, or sees no GPU.
bool has_cuda_driver();

/// An NVIDIA GPU, used through the launcher library. It belongs to the calling thread.
std::unique_ptr<Device> open_cuda_device(int ordinal);

}  // namespace cubin::device
