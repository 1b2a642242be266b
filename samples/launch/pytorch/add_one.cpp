// A shared library with a C interface, which add_one.py calls on PyTorch's tensors and stream.
#include <cubin/launcher.hpp>

#include "kernels.h"

namespace {
const cubin::EmbeddedModule module(kernels, kernels_end);
}  // namespace

/// Returns null, or what went wrong.
extern "C" __attribute__((visibility("default"))) const char* add_one(const float* in, float* out, long long count,
                                                                      int device, CUstream_st* stream) {
  thread_local std::string message;
  try {
    const cubin::DeviceGuard guard(device);
    static const cubin::Kernel kernel = module.kernel("add_one");
    if (count != 0) kernel.launch({(count + 255) / 256, 256, 0, stream}, in, out, count);
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}
