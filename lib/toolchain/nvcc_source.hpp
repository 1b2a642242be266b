// Instantiates templates under nvcc, which lacks NVRTC's name expressions. A wrapper file includes the source and
// stores each instance's address in a variable. The PTX then shows the symbol that each variable holds.
#pragma once

#include "cubin/compiler.hpp"

namespace cubin::toolchain {

/// What messages call the lines that name the instances.
inline constexpr std::string_view kInstancesName = "<kernel name>";

/// The prefix of the variables that hold the addresses.
inline constexpr std::string_view kInstancePrefix = "cubin_instance_";

std::string main_file_text(const compiler::Request& request, const std::vector<std::string>& pre_includes);

/// Reads each instance's symbol from the PTX, and removes the variables from it.
compiler::Output take_instances(std::string_view ptx, const compiler::Request& request);

}  // namespace cubin::toolchain
