// An AMD GPU's architecture is a target ID: a processor, and the features that are on or off, as in gfx90a:xnack-.
#pragma once

#include <string_view>

namespace cubin::container {

/// By its form alone: new processors appear all the time.
bool is_amd_target(std::string_view text);

std::string_view amd_processor(std::string_view target);

/// Whether code built for `target` runs on `gpu`. A feature that either leaves out may be on or off.
bool amd_code_runs_on(std::string_view target, std::string_view gpu);

}  // namespace cubin::container
