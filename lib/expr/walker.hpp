// A plain walk over an expression, for work that looks at a few values and needs a say in each read and reduction. It
// has the exact evaluator's results and errors, but a value may be unknown. Then so is whatever is computed from it,
// and what it would have chosen between is not evaluated. So every error that the walk meets is a real one.
#pragma once

#include "expr/interpreter.hpp"

namespace cubin::expr {

class Walker {
 public:
  using Value = std::optional<numeric::Number>;  ///< Empty if unknown.

  /// For element `index` of the expression's subject. It uses only the layouts and addresses of `buffers`.
  Walker(const Expression& expression, std::span<const BufferView> buffers, std::uint64_t index = 0);
  virtual ~Walker() = default;

  virtual Value value_of(const Node& node);

  /// Runs `work`, and adds to an Error the node's place in the spec. Null is the whole formula.
  template <typename Work>
  auto blaming(const Node* node, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      fail(node, error.what());
    }
  }

 protected:
  /// `index` is flat, and in range.
  virtual Value read(const Node& node, std::uint64_t index) = 0;
  virtual Value reduce(const Node& node) = 0;

  /// A row of the operator table. One with a single operand ignores `b`.
  static numeric::Number apply(Op op, ElementType type, const numeric::Number& a, const numeric::Number& b);

  [[noreturn]] void fail(const Node* blamed, std::string_view cause) const;

  const Expression& expression_;
  std::span<const BufferView> buffers_;
  std::vector<numeric::Integer> locals_;

 private:
  Value operation(const Node& node);
  Value comparison(const Node& node);
  Value element(const Node& node);

  std::uint64_t index_;
};

}  // namespace cubin::expr
