#include "case_data/host_data.hpp"

#include <algorithm>
#include <map>

#include "case_data/fields.hpp"
#include "data/fields.hpp"
#include "data/generate.hpp"
#include "data/pattern.hpp"
#include "data/rows.hpp"
#include "device/transfer.hpp"
#include "support/machine.hpp"

namespace cubin::case_data {
namespace {

/// Better a message now than the kernel's out-of-memory killer later.
void check_host_memory(const plan::Plan& plan) {
  static const auto installed = static_cast<double>(available_resources().total_bytes);
  double needed = 0;
  for (const plan::Buffer& buffer : plan.buffers) {
    const int copies = buffer.is_let ? 1 : buffer.expect ? 3 : 2;  // Before, after, and expected.
    needed += static_cast<double>(buffer.layout.size_in_bytes()) * copies;
    if (needed <= installed) continue;
    unsupported_at(buffer.where, "with {} {}, the case needs {:.1f} GiB of host memory, but this machine has {:.1f}",
                   buffer.is_let ? "let" : "buffer", buffer.layout.name, needed / 0x1p30, installed / 0x1p30);
  }
}

/// A dry run calls no Python.
bool is_unknown(const std::optional<data::Source>& source) {
  const auto* const python = source ? std::get_if<data::Python>(&*source) : nullptr;
  return python != nullptr && !python->call;
}

}  // namespace

HostData::HostData(const Placement& placement, const CaseData* predecessor)
    : CaseData(placement, predecessor), buffers_(placement.buffers.size()), views_(placement.views()) {
  check_host_memory(plan_);
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (const std::optional<Bytes>& value = placement.buffers[index].value_at_load) set_initial(index, *value);
    std::optional<Bytes> values = predecessor != nullptr ? predecessor->costly_expectation(index) : std::nullopt;
    if (values && plan_.buffers[index].is_let) {
      set_initial(index, std::move(*values));
    } else if (values) {
      buffers_[index].expectation = {std::move(*values), std::nullopt};
    }
  }
  fill();
}

void HostData::compute(const plan::Array& array, const Deadline& deadline) {
  const auto is_known = [this](std::size_t input) { return buffers_[input].initial || buffers_[input].wide; };
  if (!std::all_of(array.inputs.begin(), array.inputs.end(), is_known)) return;
  const plan::Buffer& buffer = plan_.buffers[array.buffer];
  if (is_unknown(array.role == plan::Array::Role::initial ? buffer.init : buffer.expect)) return;
  if (buffer.is_let) {
    if (!is_known(array.buffer)) compute_let(array.buffer, deadline);
  } else if (array.role == plan::Array::Role::initial) {
    if (buffer.init) set_initial(array.buffer, data::fill(buffer.layout, *buffer.init, {views_, deadline}));
  } else if (!buffers_[array.buffer].expectation) {
    buffers_[array.buffer].expectation = expectation_of(array.buffer, deadline);
  }
}

void HostData::compute_let(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& let = plan_.buffers[index];
  std::optional<data::LetValues> values = data::compute_let(let.let_value(), let.holds_any_integer, {views_, deadline});
  if (!values) return;
  if (values->has_dropped_nan) nan_droppers_.insert(index);
  if (!values->wide) return set_initial(index, std::move(values->elements));
  buffers_[index].wide = values->wide;
  views_[index].reader = values->wide.get();
}

void HostData::fill_with_poison(std::size_t buffer, const Deadline& /*deadline*/) {
  if (placement_.device != nullptr)
    set_initial(buffer, data::fill_poison(placement_.poison(buffer), plan_.buffers[buffer].layout.count));
}

void HostData::upload_initial_contents() const {
  device::Monitor* const monitor = placement_.device->monitor();
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (!buffer.is_seen_by_kernels()) continue;
    const device::Address address = views_[index].address;
    placement_.device->upload(address, buffer.is_storage() ? ByteView(packed(index)) : buffers_[index].initial.value());
    if (monitor == nullptr) continue;
    if (buffer.is_poisoned() && buffer.is_storage()) mark_poisoned_bytes(plan_, index, address, *monitor);
    if (buffer.is_poisoned() && !buffer.is_storage())
      monitor->mark_never_written(address, buffer.layout.size_in_bytes());
    if (plan_.is_wholly(index, &plan::Buffer::is_input)) monitor->mark_input(address);
  }
}

Bytes HostData::packed(std::size_t storage) const {
  Bytes bytes = buffers_[storage].initial.value();
  for (const std::size_t field : plan_.buffers[storage].fields)
    data::pack_field(plan_.buffers[field].field->place, buffers_[field].initial.value(), bytes);
  return bytes;
}

void HostData::download_results() {
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (!buffer.is_seen_by_kernels()) continue;
    const device::Address address = views_[index].address;
    Bytes bytes = device::download(*placement_.device, address, buffer.layout.size_in_bytes());
    device::Monitor* const monitor = placement_.device->monitor();
    device::UnsetResults unset =
        monitor != nullptr ? monitor->find_unset(address, bytes.size()) : device::UnsetResults();
    for (const std::size_t field : buffer.fields) {
      const numeric::Field& place = plan_.buffers[field].field->place;
      set_final(field, data::unpack_field(place, bytes), unset_in_field(place, unset));
    }
    if (!buffer.is_storage()) set_final(index, std::move(bytes), std::move(unset));
  }
}

void HostData::set_final(std::size_t index, Bytes bytes, device::UnsetResults unset) {
  const plan::Buffer& buffer = plan_.buffers[index];
  Contents& contents = buffers_[index];
  views_[index].final = contents.final.emplace(std::move(bytes)).data();
  contents.unset = std::move(unset);
  const bool shows_writes = buffer.is_poisoned() && !placement_.poison(index).is_small();
  set_unwritten(index, shows_writes ? data::find_unchanged(buffer.layout, contents.initial.value(), *contents.final)
                                    : data::Mask());
}

data::Comparison HostData::compare(std::size_t buffer, const Deadline& deadline) {
  compute_late_lets_for(buffer, deadline);
  return compare_by(plan_.rule_for(buffer, [this](std::size_t let) { return views_[let].initial; }), buffer, deadline);
}

data::Comparison HostData::compare_under(const plan::Plan& extended, std::size_t buffer, const Deadline& deadline) {
  std::vector<expr::BufferView> views = placement_.under(extended).views();
  std::copy(views_.begin(), views_.end(), views.begin());
  std::map<std::size_t, Bytes> lets;
  for (const plan::Array& array : extended.arrays) {
    if (array.buffer < views_.size()) continue;
    const expr::Expression& value = extended.buffers[array.buffer].let_value();
    lets[array.buffer] = data::compute_let(value, false, {views, deadline}).value().elements;
    views[array.buffer].initial = lets[array.buffer].data();
  }
  return compare_by(extended.rule_for(buffer, [&](std::size_t let) { return views[let].initial; }), buffer, deadline);
}

data::Comparison HostData::compare_by(data::Rule rule, std::size_t buffer, const Deadline& deadline) const {
  const plan::Buffer& planned = plan_.buffers[buffer];
  if (is_unknown(planned.expect)) return {};
  const Contents& contents = buffers_[buffer];
  std::optional<data::Expectation> late;  // It reads results. A dry run computes it only to find its errors.
  if (planned.expect && !contents.expectation) late = expectation_of(buffer, deadline);
  if (!contents.final && !contents.expectation) return {};
  const std::optional<data::Expectation>& expectation = late ? late : contents.expectation;
  rule.has_initial_values &= contents.initial.has_value();
  expr::BufferView view = views_[buffer];
  view.unwritten = contents.unwritten.empty() ? nullptr : contents.unwritten.data();
  return data::compare(view, rule, expectation ? &*expectation : nullptr);
}

unsigned HostData::evaluate_assertion(std::size_t assertion, const Deadline& deadline) {
  compute_late_lets(plan_.assertions[assertion].initial_reads, deadline);
  return data::evaluate_assertion(plan_.assertions[assertion], {views_, deadline});
}

void HostData::narrow(std::size_t buffer, UnwrittenMask& mask) {
  data::Mask narrowed = unwritten_within(buffer, mask);
  if (const auto* const memory = std::get_if<std::shared_ptr<device::Memory>>(&mask)) {
    narrowed.resize(plan_.buffers[buffer].layout.count);
    placement_.device->upload((*memory)->address(), narrowed);
  } else {
    mask = std::move(narrowed);
  }
}

void HostData::limit_unwritten(std::size_t buffer, const UnwrittenMask& mask) {
  set_unwritten(buffer, unwritten_within(buffer, mask));
}

data::ElementSet HostData::find_unset(std::size_t buffer, const Deadline& deadline) {
  const plan::Buffer& planned = plan_.buffers[buffer];
  if (!planned.expect || buffers_[buffer].unset.bits.empty()) return {};
  compute_late_lets_for(buffer, deadline);
  std::optional<data::Mask> selected;
  if (planned.expect_where) selected = data::select(planned.layout, *planned.expect_where, {views_, deadline});
  const data::Axes axes = data::axes_of(planned.layout);
  data::ElementSet unset;
  for (std::uint64_t index = 0; index < planned.layout.count; ++index) {
    if ((!selected || (*selected)[index] != 0) && first_unset_byte(buffer, index)) unset.add(axes, {index});
  }
  return unset;
}

std::optional<device::UnsetOrigin> HostData::origin_of(std::size_t buffer, std::uint64_t index) const {
  const std::optional<std::uint64_t> offset = first_unset_byte(buffer, index);
  return offset ? std::optional(buffers_[buffer].unset.origin_at(*offset)) : std::nullopt;
}

/// An integer that only expressions read may be a struct whose padding they mask off, so only its lowest byte counts.
std::optional<std::uint64_t> HostData::first_unset_byte(std::size_t buffer, std::uint64_t index) const {
  const plan::Buffer& planned = plan_.buffers[buffer];
  const Bytes& bits = buffers_[buffer].unset.bits;
  const std::uint64_t first = index * size_of(planned.layout.type);
  const std::uint64_t end =
      first + (planned.expect || is_float(planned.layout.type) ? size_of(planned.layout.type) : 1);
  for (std::uint64_t offset = first; offset < end && !bits.empty(); ++offset) {
    if (bits[offset] != 0) return offset;
  }
  return std::nullopt;
}

data::Mask HostData::unwritten_within(std::size_t buffer, const UnwrittenMask& mask) const {
  const data::Mask& own = buffers_[buffer].unwritten;
  if (own.empty() || std::holds_alternative<std::monostate>(mask)) return own;
  const auto* const memory = std::get_if<std::shared_ptr<device::Memory>>(&mask);
  data::Mask both = memory != nullptr ? device::download(*placement_.device, (*memory)->address(), own.size())
                                      : std::get<data::Mask>(mask);
  for (std::size_t index = 0; index < both.size(); ++index) both[index] &= own[index];
  return both;
}

data::Expectation HostData::expectation_of(std::size_t index, const Deadline& deadline) const {
  const plan::Buffer& buffer = plan_.buffers[index];
  data::Expectation expectation;
  if (buffer.expect_where) expectation.selected = data::select(buffer.layout, *buffer.expect_where, {views_, deadline});
  expectation.values = data::fill(buffer.layout, buffer.expect.value(), {views_, deadline},
                                  expectation.selected && !buffer.sorts_expected ? &*expectation.selected : nullptr);
  if (buffer.sorts_expected) expectation.values = data::sorted_rows(buffer.layout, std::move(expectation.values));
  return expectation;
}

void HostData::set_initial(std::size_t buffer, Bytes contents) {
  views_[buffer].initial = buffers_[buffer].initial.emplace(std::move(contents)).data();
}

void HostData::set_unwritten(std::size_t buffer, data::Mask unwritten) {
  Contents& contents = buffers_[buffer];
  contents.unwritten = std::move(unwritten);
  views_[buffer].unwritten = contents.unwritten.empty() ? nullptr : contents.unwritten.data();
  if (contents.unset.bits.empty()) return;
  contents.unreadable = contents.unwritten;
  contents.unreadable.resize(plan_.buffers[buffer].layout.count);
  for (std::uint64_t index = 0; index < contents.unreadable.size(); ++index)
    contents.unreadable[index] |= first_unset_byte(buffer, index) ? 1 : 0;
  views_[buffer].unwritten = contents.unreadable.data();
}

}  // namespace cubin::case_data
