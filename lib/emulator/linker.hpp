#pragma once

#include "emulator/module.hpp"
#include "emulator/program.hpp"

namespace cubin::emulator {

/// Decodes a kernel and everything that it may call, and nothing else of the module. An instruction that the emulator
/// lacks is thrown as `unsupported`, by name. The program points into the module's text.
Program link_kernel(const Module& module, std::string_view name);

}  // namespace cubin::emulator
