#include "expr/failures.hpp"

namespace cubin::expr {

std::string describe_bad_index(const numeric::Layout& layout, const Node& read, std::size_t axis,
                               const numeric::Integer& index) {
  if (read.operands.size() == 1)
    return formatted("index {} is outside {}, which has {}", index.text(), layout.name,
                     counted(layout.count, "element"));
  return formatted("index {} is outside axis {} of {}, whose shape is [{}]", index.text(), axis, layout.name,
                   joined(layout.shape, ", "));
}

std::string describe_later_read(const numeric::Layout& let, std::uint64_t index) {
  return formatted("{} has no value yet; a let may read only its own earlier elements, in row-major order",
                   let.element_name(index));
}

std::string describe_empty_range(const Node& reduction) {
  return formatted("{} of an empty range has no value", reduction.op == Op::min_over ? "min" : "max");
}

std::string describe_timeout(std::string_view verb, double seconds) {
  return formatted(
      "evaluating expressions {} more than the timeout of {} s; raise \"timeout\", or keep a repeated sum in a \"let\"",
      verb, seconds);
}

std::string locate_failure(const Formula& formula, const Node* blamed, const numeric::Layout* subject,
                           std::uint64_t index, std::string_view cause) {
  const Location where = blamed != nullptr ? formula.where_at(blamed->offset) : formula.where();
  if (subject == nullptr) return formatted("{}: {}", where.text(), cause);
  return formatted("{}: computing {}: {}", where.text(), subject->element_name(index), cause);
}

}  // namespace cubin::expr
