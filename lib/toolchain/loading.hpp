// Finds what would make a driver refuse an image, without a driver.
#pragma once

#include "image/image.hpp"

namespace cubin::toolchain {

struct Loaded {
  std::vector<image::Kernel> assembled{};  ///< Of PTX, with the resources that a driver would give them, if known.
  std::string note{};                      ///< What was left unproven.
};

/// Refuses an architecture that neither this program nor the installed NVRTC knows. An AMD target passes: nothing
/// compiles for one that does not exist, and no image runs on it.
void check_exists(const image::Architecture& architecture);

/// Whether check_loading() covers only the kernel that it is given, as it does for a cubin and for large PTX.
bool is_checked_by_kernel(const image::Image& image);

/// Refuses PTX that does not assemble for the GPU, and a cubin that still needs to be linked. If the PTX cannot run on
/// that GPU, it is assembled for its own target.
Loaded check_loading(const image::Image& image, unsigned gpu_sm, const std::string& kernel);

}  // namespace cubin::toolchain
