#pragma once

#include "spec/json.hpp"
#include "spec/spec.hpp"

namespace cubin::spec {

Launch read_launch(const Json& value, const std::optional<Module>& default_module);

}  // namespace cubin::spec
