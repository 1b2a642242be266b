#pragma once

#include "spec/json.hpp"
#include "spec/spec.hpp"

namespace cubin::spec {

Buffer read_buffer(const Located<std::string>& name, const Json& value);

}  // namespace cubin::spec
