// What recording needs of this machine. Each function throws `unsupported` if its part is missing.
#pragma once

#include <string>
#include <vector>

namespace cubin::capture {

/// The path of the library that the driver is to load.
std::string find_recorder();

/// The libraries to try in `program`, of which at least one loads.
std::vector<std::string> find_cupti(const std::string& program);

}  // namespace cubin::capture
