#include "check/data_owner.hpp"

#include "data/fields.hpp"
#include "data/generate.hpp"
#include "device/transfer.hpp"
#include "device_data/device_data.hpp"
#include "device_data/fields.hpp"

namespace cubin::check {

using case_data::kGuardBytes;

// Buffers are allocated before any data is computed: that takes time, and expressions may use the addresses.
DataOwner::DataOwner(const plan::Plan& plan, unsigned execution, DeviceSession& session, Modules modules,
                     const std::optional<device_data::Program>& program, const GuardPageMap& guard_pages)
    : placement_{plan, &session.device(), execution}, modules_(std::move(modules)) {
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    const plan::Buffer& buffer = plan.buffers[index];
    const auto pages = guard_pages.contains(index) ? std::optional(guard_pages.at(index)) : std::nullopt;
    in_context(formatted("{}: buffer {}", buffer.where.text(), buffer.layout.name),
               [&] { placement_.buffers.push_back(place(buffer, pages)); });
  }
  unpack_values_at_load();
  if (!program) fall_back("the case has no data kernels");
  with_fallback([&] {
    if (host_ != nullptr) return host_->upload_initial_contents();
    place_fields();
    data_ = std::make_unique<device_data::DeviceData>(placement_, *program, session.data_kernels());
    data_kernels_ = program->kernels;
    device_data::pack_fields(placement_, *data_kernels_);
  });
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    const bool has_room = plan.buffers[index].has_room_for_guards() && !guard_pages.contains(index);
    if (has_room && !session.device().properties().checks_bounds) add_guards(index);
  }
}

case_data::Placement::Buffer DataOwner::place(const plan::Buffer& buffer,
                                              std::optional<device::GuardPages> guard_pages) {
  device::Device& device = *placement_.device;
  const numeric::Layout& layout = buffer.layout;
  if (!buffer.is_seen_by_kernels()) return {};
  if (const auto& variable = buffer.variable) {
    const device::Address address = modules_[variable->code]->address_of(variable->name);
    if (buffer.init) return {address};
    return {address, device::download(device, address, layout.size_in_bytes())};
  }
  const auto element_size = static_cast<unsigned>(placement_.plan.record_size(buffer).value_or(size_of(layout.type)));
  allocations_.push_back(device.allocate(
      {layout.name, layout.size_in_bytes(), kGuardBytes, element_size, buffer.memory, guard_pages, buffer.address}));
  return {allocations_.back()->address()};
}

void DataOwner::unpack_values_at_load() {
  for (std::size_t index = 0; index < placement_.buffers.size(); ++index) {
    const plan::Buffer& buffer = placement_.plan.buffers[index];
    if (!buffer.field || !buffer.variable || buffer.init) continue;
    const Bytes& storage = placement_.buffers[buffer.field->storage].value_at_load.value();
    placement_.buffers[index].value_at_load = data::unpack_field(buffer.field->place, storage);
  }
}

/// Only data kernels need the fields in the device's memory.
void DataOwner::place_fields() {
  for (std::size_t index = 0; index < placement_.buffers.size(); ++index) {
    const plan::Buffer& buffer = placement_.plan.buffers[index];
    if (!buffer.field) continue;
    try {
      field_allocations_.push_back(placement_.device->allocate({buffer.layout.name, buffer.layout.size_in_bytes()}));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::fault) throw;
      throw case_data::HostFallback(error.what());
    }
    case_data::Placement::Buffer& placed = placement_.buffers[index];
    placed.address = field_allocations_.back()->address();
    if (placed.value_at_load) placement_.device->upload(placed.address, *placed.value_at_load);
  }
}

void DataOwner::add_guards(std::size_t buffer) {
  const numeric::Layout& layout = placement_.plan.buffers[buffer].layout;
  const std::uint64_t count = kGuardBytes / size_of(layout.type);
  for (const auto first : {-static_cast<std::int64_t>(count), static_cast<std::int64_t>(layout.count)}) {
    case_data::Guard guard{first, data::fill_guard(placement_.poison(buffer), first, count), {}};
    placement_.device->upload(address_of(buffer, guard), guard.initial);
    placement_.buffers[buffer].guards.push_back(std::move(guard));
  }
}

device::Address DataOwner::address_of(std::size_t buffer, const case_data::Guard& guard) const {
  return placement_.buffers[buffer].address +
         static_cast<std::uint64_t>(guard.first_index) * size_of(placement_.plan.buffers[buffer].layout.type);
}

Verdict DataOwner::judge(const UnwrittenMasks& masks) {
  Verdict verdict;
  with_fallback([&] {
    collect();
    for (const auto& [buffer, mask] : masks) data_->limit_unwritten(buffer, mask);
    verdict = check::judge(*data_);
  });
  verdict.warnings.insert(verdict.warnings.begin(), launch_warnings.begin(), launch_warnings.end());
  verdict.host_reason = host_reason_;
  return verdict;
}

void DataOwner::narrow(UnwrittenMasks& masks) {
  with_fallback([&] {
    collect();
    for (const std::size_t buffer : placement_.plan.poisoned_buffers()) data_->narrow(buffer, masks[buffer]);
  });
}

const case_data::HostData& DataOwner::move_to_host(const std::string& reason) {
  if (host_ == nullptr) fall_back(reason);
  collect();
  return *host_;
}

/// If the device gives up, `work` runs again from its start, with the data on the host.
void DataOwner::with_fallback(const std::function<void()>& work) {
  try {
    return work();
  } catch (const case_data::HostFallback& fallback) {
    fall_back(fallback.what());
  }
  work();
}

void DataOwner::fall_back(const std::string& reason) {
  auto host = std::make_unique<case_data::HostData>(placement_, data_.get());
  host_ = host.get();
  host_reason_ = reason;
  data_ = std::move(host);
  field_allocations_.clear();
}

/// Downloads what the host needs and does not have yet: the guards, and the results if the data is on the host.
/// If it is on the device, the fields are unpacked there.
void DataOwner::collect() {
  if (!std::exchange(has_collected_, true)) {
    for (std::size_t index = 0; index < placement_.buffers.size(); ++index) {
      for (case_data::Guard& guard : placement_.buffers[index].guards)
        guard.final = device::download(*placement_.device, address_of(index, guard), kGuardBytes);
    }
    if (host_ == nullptr) device_data::unpack_fields(placement_, *data_kernels_);
  }
  if (host_ == nullptr || std::exchange(has_collected_results_, true)) return;
  host_->download_results();
  allocations_.clear();
  modules_.clear();
}

}  // namespace cubin::check
