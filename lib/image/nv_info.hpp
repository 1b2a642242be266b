// What the attributes in a cubin's .nv.info sections mean.
#pragma once

#include "image/contents.hpp"
#include "support/bytes.hpp"

namespace cubin::image {

/// Fills in the parameters and launch constraints from the kernel's own section, `.nv.info.<symbol>`.
void apply_kernel_info(ByteView section, Kernel& kernel);

/// What the module-wide `.nv.info` says of one function.
struct FunctionResources {
  std::optional<std::uint32_t> registers;
  std::optional<std::uint32_t> stack;
};

/// Indexed like the symbol table.
std::vector<FunctionResources> read_function_resources(ByteView section, std::size_t symbol_count);

}  // namespace cubin::image
