// Estimates of how long the data takes to fill and compare. No result depends on them.
#pragma once

#include "expr/hoisting.hpp"
#include "plan/plan.hpp"

namespace cubin::device_data {

std::size_t node_count(std::span<const expr::Expression> expressions);

/// The most reductions that any one of the expressions has, not counting nested ones.
unsigned outermost_reductions(std::span<const expr::Expression> expressions);

/// True for an expression, and for a list that reads a buffer. The host computes any other list at once.
bool is_computed_on_device(const data::Source& source);

/// The tables that data kernels would compute for a source. A list gets none.
std::optional<expr::Hoisting> hoist(std::span<const expr::Expression> expressions, const plan::Plan& plan);

/// Whether `count` elements are so few and so costly that the whole GPU should work on each in turn.
bool is_quicker_spread(std::span<const expr::Expression> expressions, std::uint64_t count, const plan::Plan& plan);

/// The time to fill and compare a plan's data, roughly in nanoseconds.
struct Cost {
  double on_host = 0;
  double on_gpu = 0;

  [[nodiscard]] bool is_quicker_on_gpu() const { return on_gpu < on_host; }
};

Cost estimate_cost(const plan::Plan& plan);

}  // namespace cubin::device_data
