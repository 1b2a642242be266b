#include "runner/trial.hpp"

#include "support/violation.hpp"

namespace cubin::runner {

// Buffers are placed before any data is made: that takes time, and expressions may use the addresses.
Trial::Trial(const plan::Plan& plan, unsigned number, device::Device& device, const offload::Program* program)
    : plan_(plan), number_(number), device_(device), host_(plan) {
  load_modules();
  for (std::size_t index = 0; index < host_.size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    in_context(formatted("{}: buffer {}", buffer.where.text(), buffer.layout.name),
               [&] { place(buffer, host_[index]); });
  }
  fill(program);
  for (const plan::Launch& launch : plan_.launches) {
    arguments_.push_back(in_context(launch.where.text(), [&] { return with_addresses(launch.arguments); }));
  }
}

void Trial::load_modules() {
  for (const auto& code : plan_.code) {
    modules_.push_back(in_context(code->file.path(), [&] { return device_.load(code->image); }));
  }
  for (const plan::Launch& launch : plan_.launches) {
    const plan::Symbol& symbol = launch.kernel;
    kernels_.push_back(
        in_context(plan_.code[symbol.code]->file.path(), [&] { return modules_[symbol.code]->kernel(symbol.name); }));
  }
}

void Trial::place(const plan::Buffer& buffer, HostBuffer& host) {
  if (const auto& variable = buffer.variable) {
    host.address = modules_[variable->code]->address_of(variable->name);
    if (!buffer.init) host.initial = download(host.address, buffer.layout.size_in_bytes());
    return;
  }
  const numeric::Layout& layout = buffer.layout;
  allocations_.push_back(
      device_.allocate({layout.name, layout.size_in_bytes(), kGuardBytes, size_of(layout.type), buffer.memory}));
  host.address = allocations_.back()->address();
}

void Trial::prepare_on_host() {
  host_.prepare();
  host_.poison(number_);
}

void Trial::fill(const offload::Program* program) {
  if (program != nullptr) {
    std::vector<device::Address> addresses(host_.size());
    for (std::size_t index = 0; index < host_.size(); ++index) addresses[index] = host_[index].address;
    device_data_ = offload::DeviceData::fill(*program, plan_, number_, addresses, device_);
  }
  if (!device_data_) prepare_on_host();
  if (!device_.properties().checks_bounds) host_.make_guards(number_);
  for (std::size_t index = 0; index < host_.size(); ++index) {
    if (!device_data_) device_.upload(host_[index].address, host_[index].initial.value());
    for (const Guard& guard : host_[index].guards) device_.upload(address_of(index, guard), guard.initial);
  }
}

std::vector<Bytes> Trial::with_addresses(const std::vector<plan::Argument>& arguments) const {
  std::vector<Bytes> finished;
  for (const plan::Argument& argument : arguments) {
    Bytes& bytes = finished.emplace_back(argument.bytes);
    for (const plan::Argument::Pointer& pointer : argument.pointers) {
      const device::Address address = host_[pointer.buffer].address + pointer.byte_offset;
      const Bytes map = pointer.map ? device_.encode(*pointer.map, address) : Bytes();
      const ByteView value = pointer.map ? map : bytes_of(address);
      std::memcpy(&bytes[pointer.position], value.data(), value.size());
    }
  }
  return finished;
}

void Trial::queue(std::size_t launch, std::uint64_t count) {
  std::vector<void*> pointers;
  for (Bytes& argument : arguments_[launch]) pointers.push_back(argument.data());
  for (std::uint64_t done = 0; done < count; ++done) kernels_[launch]->launch(plan_.launches[launch].config, pointers);
}

// Waiting after each launch tells which kernel faulted or hung. A dependent launch must be free to overlap the one
// before it, so those two are waited for together.
void Trial::launch_all(Watchdog& watchdog, const Result& so_far) {
  const Deadline deadline(plan_.timeout);
  std::string running;
  for (std::size_t index = 0; index < plan_.launches.size(); ++index) {
    const plan::Launch& launch = plan_.launches[index];
    running += formatted("{}{}", running.empty() ? "" : " or ", launch.label);
    Result timed_out = so_far;
    timed_out.add_problem({FindingKind::timeout, formatted("{} was still running after {} s", running, plan_.timeout)});
    watchdog.arm(deadline.seconds_left(), timed_out);
    try {
      queue(index, launch.repeat);
      if (index + 1 < plan_.launches.size() && plan_.launches[index + 1].config.dependent) continue;
      device_.synchronize();
    } catch (const Violation& violation) {
      throw Violation(violation.rule(), formatted("{}: {}", running, violation.what()), violation.buffer());
    } catch (const Error& error) {
      throw Error(error.kind(),
                  formatted("{}: {}", error.kind() == ErrorKind::fault ? running : launch.where.text(), error.what()));
    }
    running.clear();
  }
  watchdog.disarm();
}

Bytes Trial::contents_of(std::size_t buffer) const {
  return download(host_[buffer].address, plan_.buffers[buffer].layout.size_in_bytes());
}

HostData Trial::collect(bool needs_contents) && {
  const bool is_cleared = device_data_ && !needs_contents && device_data_->is_clear();
  if (is_cleared) {
    host_.mark_cleared();
  } else if (device_data_) {
    for (std::size_t index = 0; index < host_.size(); ++index) {
      if (std::optional<Bytes> values = device_data_->expected_values(index))
        host_[index].expectation = {std::move(*values), std::nullopt, plan_.buffers[index].tolerance};
    }
    prepare_on_host();
  }
  for (std::size_t index = 0; index < host_.size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    HostBuffer& host = host_[index];
    for (Guard& guard : host.guards) guard.final = download(address_of(index, guard), kGuardBytes);
    if (is_cleared) continue;
    host.final = contents_of(index);
    if (buffer.is_poisoned()) host.unwritten = data::find_unchanged(buffer.layout, host.initial.value(), *host.final);
  }
  return std::move(host_);
}

device::Address Trial::address_of(std::size_t index, const Guard& guard) const {
  return host_[index].address +
         static_cast<std::uint64_t>(guard.first_index) * size_of(plan_.buffers[index].layout.type);
}

Bytes Trial::download(device::Address address, std::uint64_t size) const {
  Bytes bytes(size);
  device_.download(bytes, address);
  return bytes;
}

}  // namespace cubin::runner
