// The objects that the CUDA device makes through the driver. Each has a source file of its own.
#pragma once

#include <cuda.h>

#include "device/device.hpp"

namespace cubin::device {

Bytes encode_cuda_tensor_map(const TensorMap& map, Address buffer);

/// Makes it in the current context.
std::unique_ptr<Texture> make_cuda_texture(const TextureDescription& description, ByteView texels);

/// For use on this stream, which belongs to this GPU.
std::unique_ptr<Memory> allocate_between_guard_pages(std::uint64_t size, const GuardPages& pages, CUdevice gpu,
                                                     CUstream stream);

/// Times work that `device`, which is this GPU, queues on this stream.
std::unique_ptr<Stopwatch> make_cuda_stopwatch(Device& device, CUdevice gpu, CUstream stream);

}  // namespace cubin::device
