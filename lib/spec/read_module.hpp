#pragma once

#include "spec/json.hpp"
#include "spec/spec.hpp"

namespace cubin::spec {

Module read_module(const Json& value, std::string_view key);

}  // namespace cubin::spec
