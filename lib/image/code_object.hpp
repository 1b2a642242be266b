// An AMD code object: an ELF file, with a note in MessagePack that describes its kernels.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// Whether the bytes start like an ELF file for AMD GPUs.
bool is_code_object(ByteView bytes);

/// The code object at the start of `bytes`, without what follows it. Refuses a truncated one.
Image code_object_at(ByteView bytes);

/// Refuses a code object that is truncated, or is not for the processor that its bundle entry names.
void check_code_object(ByteView bytes, const Architecture& label);

Contents read_code_object(ByteView bytes);

/// The architecture that ends a triple or a bundle's ID, such as amdgcn-amd-amdhsa--gfx90a:xnack-.
Architecture amd_architecture_in(std::string_view triple);

}  // namespace cubin::image
