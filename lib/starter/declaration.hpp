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

/// For each parameter, whether the kernel uses it as an address. Empty if the PTX does not show that for any.
std::vector<bool> addresses_in_ptx(std::string_view ptx, std::string_view symbol);

}  // namespace cubin::starter
