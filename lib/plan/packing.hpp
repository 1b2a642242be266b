// Lays out one argument's bytes.
#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// An argument, with what holding it against a parameter needs to know.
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

/// The parameter serves only to advise in messages.
Packed pack_argument(const spec::Argument& given, const image::Parameter& parameter, Scope& scope,
                     const image::TextureReads& texture_reads = {});

/// How to pass `value`, which is JSON, to the parameter. Null means a struct's field, of which nothing is known.
std::string spelling_for(const image::Parameter* parameter, std::string_view value);

}  // namespace cubin::plan
