#pragma once

#include "data/fill.hpp"
#include "expr/hoisting.hpp"

namespace cubin::data {

/// An expression with its tables computed (expr/hoisting.hpp), or the original one if that was of no use.
class HoistedExpression {
 public:
  /// With `selected`, only those elements will be asked for.
  HoistedExpression(const expr::Expression& original, const Inputs& inputs, const Mask* selected = nullptr);
  HoistedExpression(const HoistedExpression&) = delete;

  [[nodiscard]] const expr::Expression& expression() const { return hoisting_ ? hoisting_->rest : original_; }
  [[nodiscard]] Inputs inputs() const { return hoisting_ ? Inputs{views_, inputs_.deadline} : inputs_; }

 private:
  bool compute_tables(const Deadline& deadline);

  const expr::Expression& original_;
  Inputs inputs_;
  std::optional<expr::Hoisting> hoisting_;
  std::vector<Bytes> tables_;
  std::vector<expr::BufferView> views_;  // Of the buffers, and then of the tables.
};

}  // namespace cubin::data
