// Where a buffer's initial or expected contents come from.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "data/relocation.hpp"
#include "expr/expression.hpp"
#include "numeric/layout.hpp"
#include "numeric/permutation.hpp"
#include "support/deadline.hpp"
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

/// A Python function. Only Python knows its parameters, so the last three members stay empty in a dry run.
struct Python {
  Location where;
  std::string path;
  std::string function;
  bool uses_torch = false;
  std::vector<std::size_t> initial_reads{};
  bool reads_final = false;
  std::function<Bytes(std::span<const expr::BufferView>, const Deadline&)> call{};
};

/// A file holds the buffer's bytes, and nothing else.
using Source = std::variant<expr::Expression, List, Random, InputFile, RelocatedFile, Python>;

/// Values of the type in [low, high). Refuses a range that has none, or that the type cannot cover.
Distribution uniform_distribution(numeric::ElementType type, const numeric::Number& low, const numeric::Number& high);

Distribution normal_distribution(numeric::ElementType type, double mean, double deviation);

/// Refuses a length that the type cannot count to, and one that would cut the last of several permutations short.
Distribution permutation(const numeric::Layout& layout, std::uint64_t length);

/// The file that a source comes from, or null.
const InputFile* file_of(const Source& source);

/// The expressions in a source, if it has any.
std::span<const expr::Expression> expressions_of(const Source& source);

}  // namespace cubin::data
