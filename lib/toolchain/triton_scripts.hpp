#pragma once

#include <span>
#include <string_view>

namespace cubin::toolchain {

struct Script {
  std::string_view name;
  std::string_view text;
};

/// The files of triton/, which the build puts into the program.
std::span<const Script> triton_scripts();

}  // namespace cubin::toolchain
