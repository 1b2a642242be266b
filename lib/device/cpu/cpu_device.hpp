#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// Runs PTX on the host. A launch has ended by the time that it returns. `reason` is added to the device's description.
std::unique_ptr<Device> open_cpu_device(bool finds_races, std::string_view reason = {});

}  // namespace cubin::device
