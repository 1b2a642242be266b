#pragma once

#include "device/device.hpp"
#include "device/hip/runtime.hpp"

namespace cubin::device::hip {

std::unique_ptr<Stopwatch> make_stopwatch(Device& device, StreamHandle stream);

}  // namespace cubin::device::hip
