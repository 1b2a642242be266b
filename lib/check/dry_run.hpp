// The two ways in which `check` judges a plan's data without a launch.
#pragma once

#include "check/verdict.hpp"

namespace cubin::check {

/// Computes every element. Empty if that would take more than a moment.
std::optional<Verdict> judge_without_launching(const plan::Plan& plan);

/// Takes a moment for a plan of any size, and may miss an error. Any that it finds is real.
Verdict judge_a_sample(const plan::Plan& plan);

}  // namespace cubin::check
