// Hints about a kernel's parameters from its source or PTX, beyond what the compiled code records. They are guesses
// for a person to review: nothing is checked against them.
#pragma once

#include <string>
#include <vector>

namespace cubin::starter {

struct DeclaredParameter {
  std::string type;  ///< "const float*"
  std::string name;  ///< Empty if it has none.
};

/// The parameters of the first `__global__` function of this name that has `count` of them. Empty if none is found.
std::vector<DeclaredParameter> parameters_in_source(std::string_view source, std::string_view name, std::size_t count);

struct PtxUsage {
  std::vector<bool> addresses;  ///< Whether each parameter is used as an address. Empty if none is.
  bool uses_dynamic_shared = false;
  std::vector<std::string> constants;  ///< The __constant__ variables that it uses and that have no initialiser.
};

PtxUsage usage_in_ptx(std::string_view ptx, std::string_view symbol);

}  // namespace cubin::starter
