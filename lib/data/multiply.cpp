// A thread takes one block of the result at a time. For each slice of the depth, it decodes the two factors into panels
// of doubles, in the order in which they will be read. It then adds their products to the block's sums, one tile of
// vector registers at a time. Every sum still takes its terms one by one, in order.
#include "data/multiply.hpp"

#include <atomic>

#include "numeric/constant_type.hpp"
#include "numeric/tolerance.hpp"
#include "support/parallel.hpp"
#include "support/vectorized.hpp"

namespace cubin::data {
namespace {

using expr::MatrixProduct;
using std::size_t;

// The panels and the sums of a block fit a core's L2 cache, and a tile's part of the panels its L1.
constexpr size_t kBlockSize = 192;
constexpr size_t kSliceDepth = 128;
constexpr size_t kTileRows = 4;
constexpr size_t kTileVectors = 3;

/// Some consecutive rows, columns or terms.
struct Span {
  std::uint64_t first = 0;
  size_t count = 0;
};

Span span_of(std::uint64_t first, size_t most, std::uint64_t end) { return {first, std::min(most, end - first)}; }

/// One matrix of a factor's batch.
struct Factor {
  const MatrixProduct::Matrix& matrix;
  const std::uint8_t* elements;

  /// Each panel has `Width` rows, and keeps the values for one term together. The last is padded with zeros.
  template <size_t Width>
  void decode(Span rows, Span terms, double* panels) const {
    numeric::with_constant_type(matrix.type, [&](auto type) {
      for (size_t first = 0; first < rows.count; first += Width) {
        const size_t width = std::min(Width, rows.count - first);
        const std::uint64_t start = (rows.first + first) * matrix.row_stride + terms.first * matrix.column_stride;
        std::array<std::uint64_t, Width * kSliceDepth> bits{};
        for (size_t term = 0; term < terms.count; ++term) {
          for (size_t row = 0; row < width; ++row) {
            bits[term * Width + row] =
                load_element(type, elements, start + row * matrix.row_stride + term * matrix.column_stride);
          }
        }
        for (size_t index = 0; index < terms.count * Width; ++index)
          panels[first * terms.count + index] = approximate_value(type, bits[index]);
      }
    });
  }
};

template <size_t VectorBytes>
struct Tile {
  using Vector [[gnu::vector_size(VectorBytes), gnu::aligned(sizeof(double)), gnu::may_alias]] = double;
  static constexpr size_t kVectorLength = VectorBytes / sizeof(double);
  static constexpr size_t kColumns = kTileVectors * kVectorLength;

  static void add_products(const double* left, const double* right, size_t depth, double* sums) {
    Vector tile[kTileRows][kTileVectors];  // NOLINT(modernize-avoid-c-arrays): a template would drop the attributes.
    for_each_vector(
        [&](size_t row, size_t at) { tile[row][at] = reinterpret_cast<Vector*>(sums + row * kBlockSize)[at]; });
    for (size_t term = 0; term < depth; ++term, left += kTileRows, right += kColumns)
      for_each_vector(
          [&](size_t row, size_t at) { tile[row][at] += left[row] * reinterpret_cast<const Vector*>(right)[at]; });
    for_each_vector(
        [&](size_t row, size_t at) { reinterpret_cast<Vector*>(sums + row * kBlockSize)[at] = tile[row][at]; });
  }

  template <typename Visit>
  static void for_each_vector(const Visit& visit) {
#pragma GCC unroll 12
    for (size_t index = 0; index < kTileRows * kTileVectors; ++index) visit(index / kTileVectors, index % kTileVectors);
  }
};

/// One thread's work space.
class Block {
 public:
  Block(const MatrixProduct& product, const Inputs& inputs) : product_(product), inputs_(inputs) {}

  static std::uint64_t count_along(std::uint64_t length) { return (length - 1) / kBlockSize + 1; }

  /// Returns false if it gave up.
  bool compute(std::uint64_t number, std::uint8_t* result) {
    const std::uint64_t across = count_along(product_.columns);
    const std::uint64_t down = count_along(product_.rows);
    batch_ = number / across / down;
    rows_ = span_of(number / across % down * kBlockSize, kBlockSize, product_.rows);
    columns_ = span_of(number % across * kBlockSize, kBlockSize, product_.columns);
    for (std::uint64_t run = 0; run < product_.depth; run += product_.run_length) {
      sums_.assign(align_up(rows_.count, kTileRows) * kBlockSize, 0);
      const std::uint64_t end = std::min(product_.depth, run + product_.run_length);
      for (std::uint64_t first = run; first < end; first += kSliceDepth) {
        if (inputs_.deadline.has_passed()) return false;
        add_slice(span_of(first, kSliceDepth, end));
      }
      if (!add_run_to(result)) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] Factor factor_of(const MatrixProduct::Matrix& matrix) const {
    return {matrix, inputs_.buffers[matrix.buffer].initial + product_.start_of(matrix, batch_) * size_of(matrix.type)};
  }

  void add_slice(Span terms) {
    vectorized([&](auto target) {
      using Registers = Tile<target.kVectorBytes>;
      factor_of(product_.left).decode<kTileRows>(rows_, terms, left_.data());
      factor_of(product_.right).decode<Registers::kColumns>(columns_, terms, right_.data());
      for (size_t column = 0; column < columns_.count; column += Registers::kColumns) {
        for (size_t row = 0; row < rows_.count; row += kTileRows) {
          Registers::add_products(&left_[row * terms.count], &right_[column * terms.count], terms.count,
                                  &sums_[row * kBlockSize + column]);
        }
      }
    });
  }

  bool add_run_to(std::uint8_t* result) const {
    const MatrixProduct::Matrix& matrix = product_.result;
    double* const start = reinterpret_cast<double*>(result) + product_.start_of(matrix, batch_);
    bool has_nan = false;
    for (size_t row = 0; row < rows_.count; ++row) {
      for (size_t column = 0; column < columns_.count; ++column) {
        double& total =
            start[(rows_.first + row) * matrix.row_stride + (columns_.first + column) * matrix.column_stride];
        total += sums_[row * kBlockSize + column];
        has_nan |= numeric::is_nan(total);
      }
    }
    return !(has_nan && product_.is_padded);
  }

  const MatrixProduct& product_;
  const Inputs& inputs_;
  std::uint64_t batch_ = 0;
  Span rows_;
  Span columns_;
  std::vector<double> left_ = std::vector<double>(kBlockSize * kSliceDepth);
  std::vector<double> right_ = std::vector<double>(kBlockSize * kSliceDepth);
  std::vector<double> sums_;
};

}  // namespace

std::optional<Bytes> multiply(const MatrixProduct& product, std::uint64_t count, const Inputs& inputs) {
  if (inputs.buffers[product.left.buffer].initial == nullptr || inputs.buffers[product.right.buffer].initial == nullptr)
    return std::nullopt;
  constexpr std::uint64_t kTermsPerPiece = 1 << 22;
  const std::uint64_t blocks =
      product.batch_count() * Block::count_along(product.rows) * Block::count_along(product.columns);
  Bytes result(count * sizeof(double));
  std::atomic<bool> has_given_up = false;
  parallel_for(blocks, kTermsPerPiece / (count / blocks * product.depth) + 1,
               [&](std::uint64_t begin, std::uint64_t end) {
                 Block block(product, inputs);
                 for (std::uint64_t number = begin; number < end && !has_given_up; ++number) {
                   if (!block.compute(number, result.data())) has_given_up = true;
                 }
               });
  return has_given_up ? std::nullopt : std::optional(std::move(result));
}

}  // namespace cubin::data
