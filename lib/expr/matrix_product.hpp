// A batch of matrix products, in the form that the host and the GPU compute by tiles:
//
//     result[row, column] = the sum over k of left[row, k] * right[column, k]
//
// Each sum is in double, in the order of numeric/summation.hpp. So tiles change no bit.
#pragma once

#include "numeric/element_type.hpp"

namespace cubin::expr {

// NOLINTBEGIN(modernize-avoid-c-arrays): device code has no std::array.
struct MatrixProduct {
  /// Where a batch of matrices lies in an array. Strides count elements.
  struct Matrix {
    std::uint64_t buffer = 0;
    numeric::ElementType type = numeric::ElementType::f64;
    std::uint64_t row_stride = 0;
    std::uint64_t column_stride = 0;  ///< For a factor, along k.
    std::uint64_t batch_strides[numeric::kMaxAxes]{};
  };

  Matrix left{};
  Matrix right{};
  Matrix result{};
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  std::uint64_t depth = 0;
  std::uint64_t run_length = 0;
  std::uint64_t batch_shape[numeric::kMaxAxes]{1, 1, 1, 1, 1, 1, 1, 1};

  bool has_exact_terms = false;  ///< No product is rounded, so a fused multiply-add gives the same bits.

  /// Zeros in a factor stand for terms that are left out. They add nothing unless the other factor is not finite, so a
  /// NaN in the result may be wrong.
  bool is_padded = false;

  [[nodiscard]] CUBIN_PORTABLE std::uint64_t batch_count() const {
    std::uint64_t count = 1;
    for (const std::uint64_t size : batch_shape) count *= size;
    return count;
  }

  /// The index of the first element of one matrix of the batch.
  [[nodiscard]] CUBIN_PORTABLE std::uint64_t start_of(const Matrix& matrix, std::uint64_t batch) const {
    std::uint64_t start = 0;
    for (std::uint64_t axis = numeric::kMaxAxes; axis-- > 0 && batch != 0; batch /= batch_shape[axis])
      start += batch % batch_shape[axis] * matrix.batch_strides[axis];
    return start;
  }
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace cubin::expr
