// Finds a tolerance that would pass a plainly wrong result, and proposes one that would not.
#pragma once

#include <optional>

#include "data/comparison.hpp"

namespace cubin::check {

/// Wrong results that a tolerance should reject, the crudest first.
enum class WrongResult : std::uint8_t { zeros, initial_contents, constant, scaled };

struct LooseTolerance {
  WrongResult passes;
  std::optional<numeric::Tolerance> better;  ///< Empty if the type's rounding, or the part of the tolerance
                                             ///< that varies, would hide that result.
};

/// A constant or a scaled result counts only if the type's default `rtol`, or its rounding, would not pass it too.
std::optional<LooseTolerance> find_loose_tolerance(const data::Rule& rule, const data::Comparison& comparison);

/// Whether a tolerance other than the comparison's own would reject all those results, and a scaled one at any size.
bool still_checks(numeric::ElementType type, const numeric::Tolerance& tolerance, const data::Comparison& comparison);

}  // namespace cubin::check
