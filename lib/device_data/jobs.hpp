// What the host and the data kernels pass to each other. Addresses are device addresses, and 0 is null.
//
// A spread reduction is a long sum, min, max, all or any that is split into runs, one for each thread of the grid.
#pragma once

#include "data/comparison.hpp"
#include "expr/matrix_product.hpp"
#include "numeric/field.hpp"
#include "numeric/poison.hpp"
#include "numeric/summation.hpp"

namespace cubin::device_data {

using Word = std::uint64_t;
inline constexpr Word kNone = ~Word{0};

/// How many adjacent elements a thread loads or stores at once, unless each of them runs a loop.
inline constexpr unsigned kVectorWidth = 4;
inline constexpr unsigned kVectorBytes = 16;  ///< The most that one instruction loads.

/// Why an expression stopped without a value: it read this element, which no kernel wrote. If `buffer` is kNone, the
/// cause is something else, and the host must take over.
struct Stop {
  Word buffer = kNone;
  Word index = 0;
};

/// What a launch reports to the host, apart from detailed comparisons.
struct KernelStatus {
  Word first_stop = kNone;  ///< The start of the first vector that has an element without a value.
  Stop stop;                ///< Set only by a launch of a single thread.
  Word last_run = kNone;    ///< The runs of a spread reduction that come after this one do not matter.
  Word start_time = 0;      ///< When a loop first read the clock. Blocks that start late get no extra time.

  // Those of data::Comparison. The only flag of a fill is data::kDroppedNan.
  unsigned flags = 0;
  data::Spread<Word> spread;
};

/// Computes elements `first` to `first + count` of a source.
struct FillJob {
  Word first = 0;
  Word count = 0;
  Word destination = 0;  ///< The address of element `first`. If 0, the job only looks for stops.
  Word selected = 0;     ///< A mask for the whole buffer.
  Word nanoseconds = 0;

  // An element with spread reductions takes one launch (a stage) for each, and a last one to combine them.
  Word stage = 0;
  Word partials = 0;

  Word trace = 0;  ///< For an assertion: a TracedReduction for each of its outermost reductions.
};

/// Computes a table of doubles, with a block for each tile.
struct ProductJob {
  static constexpr unsigned kTileSize = 128;
  static constexpr unsigned kThreads = 256;

  expr::MatrixProduct product;
  Word left = 0;
  Word right = 0;
  Word result = 0;
  Word nanoseconds = 0;

  CUBIN_PORTABLE static Word tiles_along(Word length) { return (length - 1) / kTileSize + 1; }
  [[nodiscard]] CUBIN_PORTABLE Word tile_count() const {
    return product.batch_count() * tiles_along(product.rows) * tiles_along(product.columns);
  }
};

/// What an assertion's reduction came to, so that the host can explain a failure without repeating the work.
struct TracedReduction {
  Word is_reached = 0;
  Word value = 0;  ///< The bits of an Int64 or a double.
  std::int64_t decided_at = 0;
};

/// The size of one run's partial result in a spread reduction.
inline constexpr Word kPartialBytes = 48;

/// Compares elements `first` to `first + count` of a buffer.
struct CompareJob {
  Word first = 0;
  Word count = 0;
  data::Rule rule;
  numeric::Poison poison{};  ///< What it held, if the rule has no initial values.
  bool has_expected_values = false;

  // The addresses of element `first`.
  Word final = 0;
  Word expected = 0;
  Word initial = 0;

  // Masks for the whole buffer.
  Word selected = 0;
  Word unwritten = 0;  ///< Only its elements can count as unwritten. If 0, all can.

  data::Axes axes{};
  data::MapGrid grid{};
  Word comparisons = 0;  ///< A data::Comparison for each block.
};

/// Sets a flag if any byte of two arrays differs.
struct DifferenceJob {
  Word one = 0;
  Word other = 0;
  Word size = 0;
};

/// One step in sorting each row of an array.
struct SortJob {
  Word count = 0;
  Word row_length = 0;
  numeric::ElementType type{};
  Word array = 0;
  Word selected = 0;
  Word partner_bits = 0;  ///< The positions in a row that differ in exactly these bits are put in order.
};

/// Packs a field into its storage, or unpacks it.
struct FieldJob {
  numeric::Field field;
  Word dense = 0;
  Word storage = 0;
  bool packs = false;
};

/// Removes from a mask the elements that no longer hold their poison.
struct NarrowJob {
  Word count = 0;
  numeric::Poison poison;
  Word final = 0;
  Word mask = 0;
  bool is_first = false;  ///< The mask is uninitialised, and counts as full.
};

}  // namespace cubin::device_data
