// The readers of a spec's parts, which the read_*.cpp files share. `what` is a value's name in error messages.
#pragma once

#include "json/value.hpp"
#include "spec/spec.hpp"

namespace cubin::spec {

/// Reads a number, a boolean, or an expression in a string.
Formula read_formula(const Json& value, std::string_view what);

/// Reads one formula, or a list of them.
Located<std::vector<Formula>> read_formulas(const Json& value, std::string_view what);

/// Reads one formula, or nested lists of them that form a rectangular array.
ValueList read_value_list(const Json& value, std::string_view what);

/// Reads one string, or a list of them.
std::vector<Text> read_texts(const Json& value, std::string_view what);

Module read_module(const Json& value, std::string_view key);
Buffer read_buffer(const Text& name, const Json& value);
void read_lets(const Json& value, Spec& spec);
Launch read_launch(const Json& value, const std::optional<Module>& default_module);
/// Reads `launches` into the spec's launches and steps.
void read_steps(const Json& value, Spec& spec);
std::vector<Argument> read_arguments(const Json& value, std::string_view key);

}  // namespace cubin::spec
