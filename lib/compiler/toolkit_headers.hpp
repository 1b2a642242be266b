#pragma once

#include <string_view>

#include "compiler/installation.hpp"

namespace cubin::compiler {

/// Throws `unsupported` if NVRTC's log misses a header from a part of the toolkit that is not installed. The source may
/// be right.
void check_toolkit_headers(std::string_view log, const Installation& nvrtc);

/// The same for nvcc's log, and the headers of the toolkit's host libraries, such as cuBLAS.
void check_host_headers(std::string_view log, std::string_view nvcc);

}  // namespace cubin::compiler
