// Computes an expr::MatrixProduct by tiles. A block decodes a slice of both factors into shared memory, and each of its
// threads adds that slice's terms, in order, to a square of sums in its registers.
#pragma once

#include "device_data/evaluation.cuh"

namespace cubin::device_data {

class ProductTile {
 public:
  __device__ ProductTile(const ProductJob& job, Word number) : job_(job), product_(job.product) {
    const Word across = ProductJob::tiles_along(product_.columns);
    const Word down = ProductJob::tiles_along(product_.rows);
    batch_ = number / across / down;
    first_row_ = number / across % down * kSize;
    first_column_ = number % across * kSize;
  }

  /// The template's arguments repeat the job. Returns false if time ran out.
  template <ElementType Left, ElementType Right, bool HasExactTerms>
  __device__ bool compute() const {
    __shared__ Slice left;
    __shared__ Slice right;
    for (Word run = 0; run < product_.depth; run += product_.run_length) {
      if (__syncthreads_or(threadIdx.x == 0 && elapsed() >= Int64(job_.nanoseconds))) return false;
      const Word end = product_.depth - run < product_.run_length ? product_.depth : run + product_.run_length;
      Sums sums{};
      for (Word first = run; first < end; first += kSliceDepth) {
        decode<Left>(left, job_.left, product_.left, {first_row_, product_.rows}, {first, end});
        decode<Right>(right, job_.right, product_.right, {first_column_, product_.columns}, {first, end});
        __syncthreads();
        add_terms<HasExactTerms>(sums, left, right);
        __syncthreads();
      }
      add_to_result(sums, run == 0);
    }
    return true;
  }

 private:
  static constexpr unsigned kSize = ProductJob::kTileSize;
  static constexpr unsigned kThreadsAcross = 16;
  static constexpr unsigned kSumsAcross = kSize / kThreadsAcross;
  static constexpr unsigned kSliceDepth = 16;
  static_assert(kThreadsAcross * kThreadsAcross == ProductJob::kThreads);

  using Slice = double[kSliceDepth][kSize + 1];  // The padding keeps a column's elements in different banks.
  using Sums = double[kSumsAcross][kSumsAcross];

  struct Span {
    Word first;
    Word end;
  };

  // A thread's sums lie apart, so that neighbouring threads read and write neighbouring elements.
  __device__ static unsigned row_of(unsigned sum) { return sum * kThreadsAcross + threadIdx.x / kThreadsAcross; }
  __device__ static unsigned column_of(unsigned sum) { return sum * kThreadsAcross + threadIdx.x % kThreadsAcross; }

  /// What lies past the last row or term is 0.
  template <ElementType Type>
  __device__ void decode(Slice& slice, Word array, const expr::MatrixProduct::Matrix& matrix, Span rows,
                         Span terms) const {
    constexpr unsigned kLoads = kSize * kSliceDepth / ProductJob::kThreads;
    const Word start = product_.start_of(matrix, batch_);
    const bool is_along_rows = matrix.row_stride < matrix.column_stride;  // As memory is, for neighbouring threads.
    const auto row_of_load = [&](unsigned place) { return is_along_rows ? place % kSize : place / kSliceDepth; };
    const auto term_of_load = [&](unsigned place) { return is_along_rows ? place / kSize : place % kSliceDepth; };
#pragma unroll
    for (unsigned number = 0; number < kLoads; ++number) {
      const unsigned place = number * ProductJob::kThreads + threadIdx.x;
      const Word row = rows.first + row_of_load(place);
      const Word term = terms.first + term_of_load(place);
      const bool is_inside = row < rows.end && term < terms.end;
      const Word bits =
          load(Type, array, is_inside ? start + row * matrix.row_stride + term * matrix.column_stride : 0);
      slice[term_of_load(place)][row_of_load(place)] = is_inside ? approximate_value(Type, bits) : 0;
    }
  }

  template <bool HasExactTerms>
  __device__ static void add_terms(Sums& sums, const Slice& left, const Slice& right) {
#pragma unroll 2
    for (unsigned term = 0; term < kSliceDepth; ++term) {
#pragma unroll
      for (unsigned index = 0; index < kSumsAcross * kSumsAcross; ++index) {
        const double a = left[term][row_of(index / kSumsAcross)];
        const double b = right[term][column_of(index % kSumsAcross)];
        double& sum = sums[index / kSumsAcross][index % kSumsAcross];
        sum = HasExactTerms ? fma(a, b, sum) : sum + a * b;
      }
    }
  }

  __device__ void add_to_result(const Sums& sums, bool is_first_run) const {
    const expr::MatrixProduct::Matrix& matrix = product_.result;
    double* const start = reinterpret_cast<double*>(job_.result) + product_.start_of(matrix, batch_);
    bool has_nan = false;
#pragma unroll
    for (unsigned index = 0; index < kSumsAcross * kSumsAcross; ++index) {
      const Word row = first_row_ + row_of(index / kSumsAcross);
      const Word column = first_column_ + column_of(index % kSumsAcross);
      if (row >= product_.rows || column >= product_.columns) continue;
      double& stored = start[row * matrix.row_stride + column * matrix.column_stride];
      stored = (is_first_run ? 0 : stored) + sums[index / kSumsAcross][index % kSumsAcross];
      has_nan |= is_nan(stored);
    }
    if (has_nan && product_.is_padded) status.first_stop = 0;
  }

  const ProductJob& job_;
  const expr::MatrixProduct& product_;
  Word batch_;
  Word first_row_;
  Word first_column_;
};

/// Sets KernelStatus::first_stop if the result is not to be used.
template <ElementType Left, ElementType Right, bool HasExactTerms>
__device__ void multiply_by_tiles(const ProductJob& job) {
  for (Word tile = blockIdx.x; tile < job.tile_count(); tile += gridDim.x) {
    if (ProductTile(job, tile).compute<Left, Right, HasExactTerms>()) continue;
    status.first_stop = 0;
    return;
  }
}

}  // namespace cubin::device_data
