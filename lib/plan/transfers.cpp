#include "plan/transfers.hpp"

#include "plan/packing.hpp"

namespace cubin::plan {
namespace {

void allow_overwriting(Buffer& buffer) {
  if (buffer.expect_where && !buffer.init) {
    refuse_at(buffer.where,
              "the elements of {} that `where` leaves out must end as they began, but a fill or a copy writes them; "
              "give it an init of what they should hold",
              buffer.layout.name);
  }
  buffer.is_mutable |= buffer.is_input();
}

void add_transfer(Transfer transfer, Plan& plan) {
  Buffer& destination = plan.buffers[transfer.destination.buffer];
  allow_overwriting(destination);
  for (const std::size_t field : destination.fields) allow_overwriting(plan.buffers[field]);
  transfer.next_launch = plan.launches.size();
  plan.transfers.push_back(std::move(transfer));
}

/// The part of a buffer that a transfer covers.
struct Stretch {
  Transfer::Place start;
  std::uint64_t size = 0;  ///< In bytes.
};

/// Without a count, it reaches to the buffer's end.
Stretch stretch_of(const spec::Text& name, const std::optional<spec::Formula>& offset,
                   const std::optional<spec::Formula>& count, Scope& scope, const Plan& plan) {
  const std::size_t buffer = buffer_named(name, scope);
  const numeric::Layout& layout = plan.buffers[buffer].layout;
  if (plan.buffers[buffer].is_storage() && (offset || count))
    refuse_at(name.where, "{} holds records or four-bit elements, so it takes no offset or count here", layout.name);
  const std::uint64_t first = offset ? scope.count(*offset, "an offset into " + layout.name, 0, layout.count) : 0;
  const std::uint64_t rest = layout.count - first;
  const std::uint64_t length = count ? scope.count(*count, "count", 0, rest) : rest;
  return {{buffer, first * size_of(layout.type)}, length * size_of(layout.type)};
}

/// The shortest start of the bytes whose repeats make them up. Devices set single bytes the quickest.
Bytes period_of(Bytes bytes) {
  while (bytes.size() > 1 && std::equal(bytes.begin() + std::ssize(bytes) / 2, bytes.end(), bytes.begin()))
    bytes.resize(bytes.size() / 2);
  return bytes;
}

}  // namespace

void add_fill(const spec::Step::Fill& fill, Scope& scope, Plan& plan) {
  const Stretch filled = stretch_of(fill.buffer, fill.offset, fill.count, scope, plan);
  const Buffer& planned = plan.buffers[filled.start.buffer];
  const numeric::Number value = scope.number(fill.value);
  const bool has_records = plan.record_size(planned).has_value();
  if (has_records && numeric::to_double(value) != 0)
    refuse_at(fill.value.where(), "{} holds records, so it can be filled only with 0", planned.layout.name);
  const bool has_nibbles = planned.is_storage() && !has_records;
  const numeric::ElementType type = (has_nibbles ? plan.buffers[planned.fields.front()] : planned).layout.type;
  Bytes element(size_of(type));
  store_element(type, element.data(), 0, in_context(fill.value.where().text(), [&] { return encode(type, value); }));
  if (has_nibbles) element[0] *= 0x11;
  add_transfer({.destination = filled.start, .size = filled.size, .pattern = period_of(std::move(element))}, plan);
}

void add_copy(const spec::Step::Copy& copy, Scope& scope, Plan& plan) {
  const Stretch from = stretch_of(copy.source, copy.source_offset, copy.count, scope, plan);
  const Stretch to = stretch_of(copy.destination, copy.destination_offset, std::nullopt, scope, plan);
  const std::string& source = plan.buffers[from.start.buffer].layout.name;
  const std::string& destination = plan.buffers[to.start.buffer].layout.name;
  const Location& where = copy.destination.where;
  const auto [lower, higher] = std::minmax(from.start.byte_offset, to.start.byte_offset);
  if (source == destination && higher - lower < std::max<std::uint64_t>(from.size, 1))
    refuse_at(where, "{} is copied to itself", source);
  if (copy.count && from.size > to.size)
    refuse_at(where, "the copy has {}, but {} has room for {}", counted(from.size, "byte"), destination, to.size);
  if (!copy.count && from.size != to.size) {
    refuse_at(where, "a copy needs buffers of the same size, but {} has {} and {} has {}; or else give it a count",
              source, counted(from.size, "byte"), destination, to.size);
  }
  add_transfer({.destination = to.start, .size = from.size, .source = from.start}, plan);
}

}  // namespace cubin::plan
