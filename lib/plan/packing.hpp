// Lays out one argument's bytes.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// A packed argument, with the facts needed to check it against a parameter.
struct Packed {
  enum class Form : std::uint8_t {
    pointer,
    scalar,
    address,  ///< An integer that is computed from addresses.
    texture,
    aggregate,
    raw,
  };

  Form form;
  std::string description;  ///< "i32", "the pointer x"
  Argument argument;
  std::uint64_t alignment = 1;
  numeric::ElementType scalar_type{};
};

/// `parameter` is used only for advice in error messages.
Packed pack_argument(const spec::Argument& given, const image::Parameter& parameter, Scope& scope,
                     const image::TextureReads& texture_reads = {});

/// The JSON that would pass `value` to the parameter, for error messages. Null stands for a struct's field, whose type
/// is unknown.
std::string spelling_for(const image::Parameter* parameter, std::string_view value);

/// The index of the buffer that a kernel may be given under this name. For four-bit elements, that is their storage.
std::size_t buffer_named(const spec::Text& name, Scope& scope);

}  // namespace cubin::plan
