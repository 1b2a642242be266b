#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "numeric/element_type.hpp"

namespace cubin::numeric {

/// A type as specs name it: an element type, or a complex pair of one.
struct NamedType {
  ElementType element = ElementType::u8;
  bool is_complex = false;
};

/// Accepts the short names and NumPy's, PyTorch's and C's, in any letter case.
std::optional<NamedType> parse_type(std::string_view name);

/// The short name, such as "f32".
std::string_view name_of(ElementType type);
std::string_view name_of(NamedType type);

/// Every type's short name.
std::vector<std::string> type_names();

}  // namespace cubin::numeric
