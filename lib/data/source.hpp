// Where a buffer's initial or expected contents come from.
#pragma once

#include <variant>
#include <vector>

#include "expr/expression.hpp"
#include "numeric/layout.hpp"
#include "numeric/permutation.hpp"
#include "support/input_file.hpp"

namespace cubin::data {

using Distribution =
    std::variant<numeric::UniformIntegers, numeric::UniformFloats, numeric::NormalFloats, numeric::Permutation>;

struct Random {
  numeric::RandomStream stream;
  Distribution distribution;
};

/// An expression for each element.
using List = std::vector<expr::Expression>;

/// A file holds the buffer's bytes, and nothing else.
using Source = std::variant<expr::Expression, List, Random, InputFile>;

/// Values of the type in [low, high). Refuses a range that has none, or that the type cannot cover.
Distribution uniform_distribution(numeric::ElementType type, const numeric::Number& low, const numeric::Number& high);

Distribution normal_distribution(numeric::ElementType type, double mean, double deviation);

/// Refuses a length that the type cannot count to, and one that would cut the last of several permutations short.
Distribution permutation(const numeric::Layout& layout, std::uint64_t length);

/// The expressions in a source, if it has any.
std::span<const expr::Expression> expressions_of(const Source& source);

}  // namespace cubin::data
