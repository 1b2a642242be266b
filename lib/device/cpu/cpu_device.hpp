#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// Runs PTX on the host. Launches are synchronous. `reason` says why the CPU was chosen, for the description.
std::unique_ptr<Device> open_cpu_device(std::string_view reason = {});

}  // namespace cubin::device
