#include "numeric/layout.hpp"

#include <algorithm>
#include <span>

#include "support/format.hpp"

namespace cubin::numeric {

std::string Layout::element_name(std::uint64_t index) const {
  const Coordinates coordinates = coordinates_of(index);
  return formatted("{}[{}]", name, joined(std::span(coordinates).first(std::max<std::size_t>(shape.size(), 1)), ", "));
}

}  // namespace cubin::numeric
