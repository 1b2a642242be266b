#include "plan/records.hpp"

#include <bit>

namespace cubin::plan {
namespace {

constexpr std::uint64_t kMaxRecordAlignment = 256;  // That of a buffer.
constexpr std::uint64_t kMaxRecordSize = std::uint64_t{1} << 31;

FieldLayout measure_field(const spec::Buffer& given, Scope& scope) {
  FieldLayout field{scope.type(given.type.value()), {}, {}};
  field.place = {field.type.element, field.type.is_complex ? 2U : 1U};
  if (!given.shape) return field;
  for (const spec::Formula& size : given.shape->value) {
    field.shape.push_back(scope.count(size, "a field's size", 0, kMaxRecordSize));
    field.place.count *= field.shape.back();
    if (field.place.count > kMaxRecordSize) refuse_at(size.where(), "a record has less than 2 GiB");
  }
  return field;
}

bool overlap(const numeric::Field& a, const numeric::Field& b) {
  return std::max(a.offset, b.offset) < std::min(a.offset + a.size(), b.offset + b.size());
}

}  // namespace

std::uint64_t plan_alignment(const spec::Formula& formula, std::uint64_t greatest, Scope& scope) {
  const std::uint64_t alignment = scope.count(formula, "align", 1, greatest);
  if (!std::has_single_bit(alignment))
    refuse_at(formula.where(), "align must be a power of two, but it is {}", alignment);
  return alignment;
}

RecordLayout lay_out_record(const spec::Buffer& buffer, Scope& scope) {
  const auto asked_alignment = [&](const spec::Buffer& given) {
    return given.align ? plan_alignment(*given.align, kMaxRecordAlignment, scope) : 1;
  };
  std::vector<FieldLayout> fields;
  std::uint64_t record_alignment = asked_alignment(buffer);
  std::uint64_t next = 0;
  std::uint64_t end = 1;
  for (const spec::Buffer& given : buffer.fields) {
    FieldLayout field = measure_field(given, scope);
    numeric::Field& place = field.place;
    const std::uint64_t natural = std::uint64_t{size_of(place.type)} * (field.type.is_complex ? 2 : 1);
    const std::uint64_t alignment = std::max(buffer.is_packed ? 1 : natural, asked_alignment(given));
    place.offset = given.offset ? scope.count(*given.offset, "offset", 0, kMaxRecordSize) : align_up(next, alignment);
    for (std::size_t other = 0; other < fields.size(); ++other) {
      const numeric::Field& taken = fields[other].place;
      if (!overlap(place, taken)) continue;
      refuse_at(given.where, "{} at offset {} overlaps {}, which has the bytes from {} to {}", given.name, place.offset,
                buffer.fields[other].name, taken.offset, taken.offset + taken.size() - 1);
    }
    record_alignment = std::max(record_alignment, alignment);
    next = place.offset + place.size();
    end = std::max(end, next);
    fields.push_back(std::move(field));
  }
  if (end >= kMaxRecordSize) refuse_at(buffer.where, "a record has less than 2 GiB");
  const std::uint64_t size = align_up(end, record_alignment);
  for (FieldLayout& field : fields) field.place.record_size = size;
  return {std::move(fields), size, record_alignment};
}

}  // namespace cubin::plan
