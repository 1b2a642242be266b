// The typing rules: each function builds the node for an operator or a built-in function from typed operands, or
// throws if their types are wrong. The binder adds the location to the error.
#pragma once

#include "expr/expression.hpp"

namespace cubin::expr {

Node make_constant(const numeric::Number& value, std::uint32_t offset);
Node make_unary(std::string_view symbol, Node operand, std::uint32_t offset);
Node make_binary(std::string_view symbol, Node left, Node right, std::uint32_t offset);
/// One step of a comparison chain, such as `< b`.
Node make_link(std::string_view symbol, Node operand, std::uint32_t offset);
Node make_select(Node condition, Node then, Node otherwise, std::uint32_t offset);

/// The value as part of a tolerance; see ExactArithmetic::checked_allowance.
Node make_allowance(Node value);

/// A call with ordinary arguments.
Node make_call(const std::string& function, std::vector<Node> arguments, std::uint32_t offset);

/// A call whose argument is a generator.
Node make_reduction(const std::string& function, Node loop, std::uint32_t offset);

}  // namespace cubin::expr
