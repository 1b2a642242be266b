// Guesses the role of each kernel parameter (an input buffer, an output buffer, a scalar and so on) from its type and
// from hints in the source or PTX. The guesses are for a person to review: nothing is checked against them.
#pragma once

#include "image/contents.hpp"
#include "numeric/type_names.hpp"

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

struct Role {
  enum class Kind : std::uint8_t { input, output, in_or_out, tensor_map, texture, value, opaque };

  Kind kind = Kind::opaque;
  std::string name;
  numeric::NamedType type{};  ///< Of the value, or of the buffer's elements.
  unsigned width = 1;         ///< 4 for a float4, or a pointer to one.
  std::uint64_t size = 0;
  bool is_guessed = false;

  [[nodiscard]] bool may_be_size() const {
    return kind == Kind::value && !is_float(type.element) && size_of(type.element) >= 4 && width == 1;
  }
};

/// Returns the parameter that seems to be the number of elements, or null.
Role* find_count(std::vector<Role>& roles);

/// `declared` and `addresses` may be empty. The roles' names are distinct, and valid in a spec.
std::vector<Role> guess_roles(const image::Kernel& kernel, const std::vector<DeclaredParameter>& declared,
                              const std::vector<bool>& addresses);

}  // namespace cubin::starter
