// The layout of records in memory.
#pragma once

#include "numeric/field.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

struct FieldLayout {
  numeric::NamedType type;
  std::vector<std::uint64_t> shape;  ///< Within one record. A complex number counts as one item.
  numeric::Field place;              ///< The caller sets the number of records.
};

struct RecordLayout {
  std::vector<FieldLayout> fields;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
};

/// Lays out a buffer's fields as a C compiler lays out a struct. Refuses fields that overlap.
RecordLayout lay_out_record(const spec::Buffer& buffer, Scope& scope);

/// Refuses anything but a power of two up to `greatest`.
std::uint64_t plan_alignment(const spec::Formula& formula, std::uint64_t greatest, Scope& scope);

}  // namespace cubin::plan
