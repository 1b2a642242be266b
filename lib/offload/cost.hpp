#pragma once

#include "plan/plan.hpp"

namespace cubin::offload {

std::size_t node_count(const expr::Node& node);

/// Whether a GPU would make and check the plan's data sooner than the host. An estimate, which no result depends on.
bool is_quicker_on_gpu(const plan::Plan& plan);

}  // namespace cubin::offload
