// Finds a tolerance that would pass a plainly wrong result, and proposes one that would not.
#pragma once

#include <optional>

#include "data/comparison.hpp"

namespace cubin::check {

/// Wrong results that a tolerance should reject, the crudest first.
enum class WrongResult : std::uint8_t { zeros, initial_contents, constant, scaled };

/// By how much each element of a scaled result is off. It is above the 3% that tests of bf16 kernels often allow.
inline constexpr int kScaledPercent = 4;

struct LooseTolerance {
  WrongResult passes;
  std::optional<numeric::Tolerance> better;  ///< Empty if the type's own rounding would hide that result.
};

/// A constant or a scaled result counts only if the type's default `rtol`, or its rounding, would not pass it too.
std::optional<LooseTolerance> find_loose_tolerance(numeric::ElementType type, const numeric::Tolerance& tolerance,
                                                   const data::Comparison& comparison);

}  // namespace cubin::check
