// Computes buffer contents on the host, on all cores.
#pragma once

#include "data/source.hpp"
#include "expr/evaluator.hpp"

namespace cubin::data {

/// The number of cheap elements that makes starting a thread worthwhile.
inline constexpr std::uint64_t kCheapElementsPerPiece = 1 << 16;

/// A byte for each element of a buffer: 1 where it is in the set.
using Mask = Bytes;

/// What expressions need in order to be evaluated.
struct Inputs {
  std::span<const expr::BufferView> buffers;
  const Deadline& deadline;
};

/// With `selected`, expressions are evaluated only for those elements, since elsewhere they may have no value.
Bytes fill(const numeric::Layout& layout, const Source& source, const Inputs& inputs, const Mask* selected = nullptr);

/// The elements for which the condition is true.
Mask select(const numeric::Layout& layout, const expr::Expression& condition, const Inputs& inputs);

/// Returns assertion_flags. An assertion that depends on unknown contents counts as true.
unsigned evaluate_assertion(const expr::Expression& assertion, const Inputs& inputs);

}  // namespace cubin::data
