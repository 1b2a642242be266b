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
  Buffer& destination = plan.buffers[transfer.destination];
  allow_overwriting(destination);
  for (const std::size_t field : destination.fields) allow_overwriting(plan.buffers[field]);
  transfer.next_launch = plan.launches.size();
  plan.transfers.push_back(std::move(transfer));
}

/// The shortest start of the bytes whose repeats make them up. Devices set single bytes the quickest.
Bytes period_of(Bytes bytes) {
  while (bytes.size() > 1 && std::equal(bytes.begin() + std::ssize(bytes) / 2, bytes.end(), bytes.begin()))
    bytes.resize(bytes.size() / 2);
  return bytes;
}

}  // namespace

void add_fill(const spec::Step::Fill& fill, Scope& scope, Plan& plan) {
  const std::size_t buffer = buffer_named(fill.buffer, scope);
  const Buffer& planned = plan.buffers[buffer];
  const numeric::Number value = scope.number(fill.value);
  const bool has_records = plan.record_size(planned).has_value();
  if (has_records && numeric::to_double(value) != 0)
    refuse_at(fill.value.where(), "{} holds records, so it can be filled only with 0", planned.layout.name);
  const bool has_nibbles = planned.is_storage() && !has_records;
  const numeric::ElementType type = plan.buffers[has_nibbles ? planned.fields.front() : buffer].layout.type;
  Bytes element(size_of(type));
  store_element(type, element.data(), 0, in_context(fill.value.where().text(), [&] { return encode(type, value); }));
  if (has_nibbles) element[0] *= 0x11;
  add_transfer({.destination = buffer, .pattern = period_of(std::move(element))}, plan);
}

void add_copy(const spec::Step::Copy& copy, Scope& scope, Plan& plan) {
  const std::size_t source = buffer_named(copy.source, scope);
  const std::size_t destination = buffer_named(copy.destination, scope);
  const numeric::Layout& from = plan.buffers[source].layout;
  const numeric::Layout& to = plan.buffers[destination].layout;
  if (source == destination) refuse_at(copy.destination.where, "{} is copied to itself", from.name);
  if (from.size_in_bytes() != to.size_in_bytes()) {
    refuse_at(copy.destination.where, "a copy needs buffers of the same size, but {} has {} and {} has {}", from.name,
              counted(from.size_in_bytes(), "byte"), to.name, to.size_in_bytes());
  }
  add_transfer({.destination = destination, .source = source}, plan);
}

}  // namespace cubin::plan
