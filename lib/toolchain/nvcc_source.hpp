// nvcc has no name expressions. So it compiles a file that includes the source and then takes the address of each
// instance, and the PTX tells which symbol each address is.
#pragma once

#include "cubin/compiler.hpp"

namespace cubin::toolchain {

/// What messages call the lines that name the instances.
inline constexpr std::string_view kInstancesName = "<kernel name>";

/// How the variables start that hold the addresses.
inline constexpr std::string_view kInstancePrefix = "cubin_instance_";

std::string main_file_text(const compiler::Request& request, const std::vector<std::string>& pre_includes);

/// The PTX without the variables that held the addresses, and the symbols that they held.
compiler::Output take_instances(std::string_view ptx, const compiler::Request& request);

}  // namespace cubin::toolchain
