#pragma once

#include "json/write.hpp"

namespace cubin::spec {

/// Lays a spec out for people to edit: a line for each top-level key, for each buffer, and for each key of a launch.
std::string write_spec(const JsonObject& spec);

/// Escapes `${`, so that a spec takes the text literally and substitutes no variable in it.
std::string escape_variables(std::string_view text);

}  // namespace cubin::spec
