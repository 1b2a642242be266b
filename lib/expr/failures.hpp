// The messages for an expression that has no value, which all of the host's evaluators share.
#pragma once

#include "expr/expression.hpp"
#include "numeric/layout.hpp"

namespace cubin::expr {

std::string describe_bad_index(const numeric::Layout& layout, const Node& read, std::size_t axis,
                               const numeric::Integer& index);
std::string describe_later_read(const numeric::Layout& let, std::uint64_t index);
std::string describe_empty_range(const Node& reduction);

/// `verb` is "took" or "would take".
std::string describe_timeout(std::string_view verb, double seconds);

/// The cause with its place in the spec. `blamed` is null for the whole formula, and `subject` if there is none.
std::string locate_failure(const Formula& formula, const Node* blamed, const numeric::Layout* subject,
                           std::uint64_t index, std::string_view cause);

}  // namespace cubin::expr
