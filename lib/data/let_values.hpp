// Computes a let on the host: on all cores, or for a recurrence in order.
#pragma once

#include "data/fill.hpp"

namespace cubin::data {

/// The elements of a let whose integers do not all fit i64.
struct WideIntegers final : expr::ElementReader {
  [[nodiscard]] numeric::Number read(bool /*is_final*/, std::uint64_t index) const override { return values[index]; }

  std::vector<numeric::Integer> values;
};

struct LetValues {
  Bytes elements{};
  std::shared_ptr<WideIntegers> wide{};  ///< If not null, it takes the place of `elements`.
  bool has_dropped_nan = false;          ///< See expr::StatusFlags.
};

/// `value` is the let's expression, and `holds_any_integer` allows integers beyond its type, i64. Empty if an element
/// depends on unknown contents.
std::optional<LetValues> compute_let(const expr::Expression& value, bool holds_any_integer, const Inputs& inputs);

}  // namespace cubin::data
