// Guesses the role of each kernel parameter: an input buffer, an output buffer, a scalar and so on.
#pragma once

#include "image/contents.hpp"
#include "numeric/type_names.hpp"
#include "starter/declaration.hpp"

namespace cubin::starter {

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
