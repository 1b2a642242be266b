#pragma once

#include "spec/argument.hpp"
#include "spec/fields.hpp"

namespace cubin::spec {

std::vector<Argument> read_arguments(const Json& value, std::string_view key);

/// From the keys `buffer`, `type`, `shape`, `strides` and `offset`.
Argument::View read_view(const Fields& fields);

}  // namespace cubin::spec
