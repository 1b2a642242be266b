#pragma once

#include "device/device.hpp"

namespace cubin::device {

Bytes encode_cuda_tensor_map(const TensorMap& map, Address buffer);

}  // namespace cubin::device
