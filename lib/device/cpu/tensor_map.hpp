#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// The bytes that cuTensorMapEncodeTiled would give. The plan has checked the map.
Bytes encode_cpu_tensor_map(const TensorMap& map, Address buffer);

}  // namespace cubin::device
