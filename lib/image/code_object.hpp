// An AMD code object: an ELF file, with a note in MessagePack that describes its kernels.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// Whether the bytes start like an ELF file for AMD GPUs.
bool is_code_object(ByteView bytes);

/// The code object that `bytes` start with, without what follows it. Checks that it is all there.
Image code_object_at(ByteView bytes);

/// Refuses one that is not all there, or is for another processor than its bundle says.
void check_code_object(ByteView bytes, const Architecture& label);

Contents read_code_object(ByteView bytes);

/// The architecture that ends a triple or a bundle's ID, such as amdgcn-amd-amdhsa--gfx90a:xnack-.
Architecture amd_architecture_in(std::string_view triple);

}  // namespace cubin::image
