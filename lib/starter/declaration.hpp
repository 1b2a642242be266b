// What a kernel's source or PTX tells of its parameters, beyond what its image does. These are guesses, made to be
// shown to a person: nothing is checked against them.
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

struct Usage {
  std::vector<bool> addresses;  ///< For each parameter, whether it is used as one. Empty if none is seen to be.
  bool uses_dynamic_shared = false;
  std::vector<std::string> constants;  ///< Those that it reads and that have no initial value.
};

Usage usage_in_ptx(std::string_view ptx, std::string_view symbol);

}  // namespace cubin::starter
