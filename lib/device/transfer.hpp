// Moves bytes between the host and a device.
#pragma once

#include "device/device.hpp"
#include "support/input_file.hpp"

namespace cubin::device {

Bytes download(Device& device, Address source, std::uint64_t size);

// These two go through the device's staging memory, so they need no more host memory however large the data is.
void upload(Device& device, Address destination, const InputFile& file);
std::uint64_t hash_of(Device& device, Address source, std::uint64_t size);

}  // namespace cubin::device
