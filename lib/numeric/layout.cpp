#include "numeric/layout.hpp"

#include <span>

#include "support/format.hpp"

namespace cubin::numeric {

std::string Layout::element_name(std::uint64_t index) const {
  if (shape.empty()) return name;
  const Coordinates coordinates = coordinates_of(index);
  return formatted("{}[{}]", name, joined(std::span(coordinates).first(shape.size()), ", "));
}

}  // namespace cubin::numeric
