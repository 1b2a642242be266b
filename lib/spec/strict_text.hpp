#pragma once

#include <string>

#include "support/bytes.hpp"

namespace cubin::spec {

/// Turns JSON as people save it into strict JSON in UTF-8. Comments and trailing commas become spaces, so everything
/// else keeps its line and column.
std::string to_strict_json(ByteView file);

}  // namespace cubin::spec
