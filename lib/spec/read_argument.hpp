#pragma once

#include "spec/argument.hpp"
#include "spec/json.hpp"

namespace cubin::spec {

std::vector<Argument> read_arguments(const Json& value, std::string_view key);

}  // namespace cubin::spec
