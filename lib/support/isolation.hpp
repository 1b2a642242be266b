#pragma once

#include <functional>
#include <optional>
#include <string>

namespace cubin {

/// Runs `work` in a copy of this process, with nowhere to print, and gives what it returns. Empty if it crashed or
/// threw.
std::optional<std::string> run_isolated(const std::function<std::string()>& work);

}  // namespace cubin
