#pragma once

#include <functional>
#include <optional>
#include <string>

namespace cubin {

/// Runs `work` in a forked child whose output is discarded, and returns its result. Empty if it crashed or threw.
std::optional<std::string> run_isolated(const std::function<std::string()>& work);

}  // namespace cubin
