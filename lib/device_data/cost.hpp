// Estimates of how long the data takes to make and check. No result depends on them.
#pragma once

#include "plan/plan.hpp"

namespace cubin::device_data {

std::size_t node_count(std::span<const expr::Expression> expressions);

/// How many reductions that are in no other one any of the expressions has, at most.
unsigned outermost_reductions(std::span<const expr::Expression> expressions);

/// False for what is not expressions, and for a list that reads no buffer: the host has that ready at once.
bool is_computed_on_device(const data::Source& source);

/// Whether `count` elements are so few and long that the whole GPU should work on each in turn.
bool is_quicker_spread(std::span<const expr::Expression> expressions, std::uint64_t count, const plan::Plan& plan);

/// Whether a GPU would make and check the plan's data sooner than the host.
bool is_quicker_on_gpu(const plan::Plan& plan);

}  // namespace cubin::device_data
