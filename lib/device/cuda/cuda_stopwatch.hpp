#pragma once

#include <cuda.h>

#include "device/device.hpp"

namespace cubin::device {

/// For work that `device`, which is this GPU, queues on this stream.
std::unique_ptr<Stopwatch> make_cuda_stopwatch(Device& device, CUdevice gpu, CUstream stream);

}  // namespace cubin::device
