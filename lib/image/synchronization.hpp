// How a kernel waits for other launches and for its own grid, which decides how it must be launched.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// Each member covers the functions that the kernel may call, and is false if the image does not tell.
struct Synchronization {
  bool lacks_dependency_wait = false;  ///< It has no griddepcontrol.wait.
  bool has_grid_barrier = false;       ///< It has grid.sync(), which traps unless the launch is cooperative.
  bool lacks_atomics = false;          ///< It has no atomic, volatile or ordered access to global memory.
};

/// `ptx` is null, or PTX that came with `image`. This reads instructions, so it is only for kernels that will run.
Synchronization find_synchronization(const Image& image, const Image* ptx, std::string_view kernel);

}  // namespace cubin::image
