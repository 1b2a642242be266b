// The architectures that exist, as of CUDA 13.5 and LLVM 24.
#pragma once

#include "container/architecture.hpp"

namespace cubin::container {

struct GpuLimits {
  std::uint32_t shared_kibibytes = 0;  ///< The most that a block may ask for.
  std::uint32_t block_registers = 65536;
};

/// An NVIDIA architecture that is not known gets the limits of the last one before it, and an AMD one the usual limits.
GpuLimits limits_of(const Architecture& architecture);

/// Whether NVIDIA has such a compute capability.
bool is_known_sm(unsigned sm);

/// Refuses names such as sm_80a and sm_90f.
void check_suffix(const Architecture& architecture);

/// The generic target whose code runs on an AMD processor, such as "gfx11-generic" for "gfx1100". Empty if it has none.
std::string_view generic_target_of(std::string_view processor);

}  // namespace cubin::container
