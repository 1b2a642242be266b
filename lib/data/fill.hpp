// Computes buffer contents on the host, on all cores.
#pragma once

#include "data/source.hpp"
#include "expr/evaluator.hpp"
#include "numeric/poison.hpp"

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

/// How many of the `count` elements a thread should take at a time.
std::uint64_t piece_for(const expr::Expression& expression, std::uint64_t count);

/// With `selected`, expressions are evaluated only for those elements, since elsewhere they may have no value.
Bytes fill(const numeric::Layout& layout, const Source& source, const Inputs& inputs, const Mask* selected = nullptr);

/// The bits of one element of what `fill` gives.
std::uint64_t random_element(numeric::ElementType type, const Random& random, std::uint64_t index);

/// The elements for which the condition is true.
Mask select(const numeric::Layout& layout, const expr::Expression& condition, const Inputs& inputs);

Bytes fill_poison(const numeric::Poison& poison, std::uint64_t count);

/// The poison beside a buffer: `count` elements from index `first`, which is negative or past the end.
Bytes fill_guard(const numeric::Poison& poison, std::int64_t first, std::uint64_t count);

}  // namespace cubin::data
