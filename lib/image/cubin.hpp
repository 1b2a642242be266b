#pragma once

#include "image/architecture.hpp"
#include "image/contents.hpp"
#include "support/bytes.hpp"

namespace cubin::image {

/// Whether the bytes start like an ELF file for NVIDIA GPUs.
bool is_cubin(ByteView bytes);

/// Checks that every table and section lies within the bytes, and returns the architecture.
Architecture validate_cubin(ByteView bytes);

Contents read_cubin(ByteView bytes);

}  // namespace cubin::image
