// Buffer contents that depend on nothing but the index: constants, random data and poison. Computed on all cores.
#pragma once

#include "data/source.hpp"
#include "numeric/poison.hpp"

namespace cubin::data {

Bytes fill_constant(const numeric::Layout& layout, std::uint64_t bits);

Bytes fill_random(const numeric::Layout& layout, const Random& random);

/// The bits of one element of what `fill_random` gives.
std::uint64_t random_element(numeric::ElementType type, const Random& random, std::uint64_t index);

Bytes fill_poison(const numeric::Poison& poison, std::uint64_t count);

/// The poison beside a buffer: `count` elements from index `first`, which is negative or past the end.
Bytes fill_guard(const numeric::Poison& poison, std::int64_t first, std::uint64_t count);

}  // namespace cubin::data
