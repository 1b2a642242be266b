#include "runner/trial.hpp"

#include "device/transfer.hpp"
#include "support/violation.hpp"

namespace cubin::runner {

// Buffers are placed before any data is made: that takes time, and expressions may use the addresses.
Trial::Trial(const plan::Plan& plan, unsigned number, Workbench& workbench,
             const std::optional<device_data::Program>& program)
    : plan_(plan), number_(number), workbench_(workbench), device_(workbench.device()), host_(plan) {
  for (const auto& code : plan_.code) modules_.push_back(workbench.load(code));
  for (const plan::Launch& launch : plan_.launches)
    kernels_.push_back(&modules_[launch.kernel.code]->kernel(launch.kernel.name));
  for (std::size_t index = 0; index < host_.size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    in_context(formatted("{}: buffer {}", buffer.where.text(), buffer.layout.name),
               [&] { place(buffer, host_[index]); });
  }
  fill(program);
  for (const plan::Launch& launch : plan_.launches) arguments_.emplace_back(launch, host_, device_);
}

void Trial::place(const plan::Buffer& buffer, HostBuffer& host) {
  if (const auto& variable = buffer.variable) {
    host.address = modules_[variable->code]->address_of(variable->name);
    if (!buffer.init) host.initial = device::download(device_, host.address, buffer.layout.size_in_bytes());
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

void Trial::fill(const std::optional<device_data::Program>& program) {
  if (program) {
    std::vector<device::Address> addresses(host_.size());
    for (std::size_t index = 0; index < host_.size(); ++index) addresses[index] = host_[index].address;
    try {
      device_data_ =
          std::make_unique<device_data::DeviceData>(*program, plan_, number_, addresses, workbench_.data_kernels());
    } catch (const device_data::Doubt&) {
      // The host fills them all again.
    }
  }
  if (!device_data_) prepare_on_host();
  if (!device_.properties().checks_bounds) host_.make_guards(number_);
  for (std::size_t index = 0; index < host_.size(); ++index) {
    if (!device_data_) device_.upload(host_[index].address, host_[index].initial.value());
    for (const Guard& guard : host_[index].guards) device_.upload(address_of(index, guard), guard.initial);
  }
}

void Trial::queue(std::size_t launch, std::uint64_t count) {
  std::vector<void*> pointers = arguments_[launch].pointers();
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

void Trial::collect(bool needs_contents) {
  host_.mark_launched();
  for (std::size_t index = 0; index < host_.size(); ++index) {
    for (Guard& guard : host_[index].guards)
      guard.final = device::download(device_, address_of(index, guard), kGuardBytes);
  }
  if (!device_data_) return download_contents();
  if (needs_contents) return hand_over();
  try_on_device([&] { device_data_->collect(); });
}

Verdict Trial::judge() {
  Verdict verdict;
  if (try_on_device([&] { verdict = runner::judge(host_, *device_data_); })) return verdict;
  return runner::judge(host_);
}

void Trial::narrow(Leftovers& leftovers) {
  if (try_on_device([&] { for_poisoned([&](std::size_t index) { leftovers.narrow(index, *device_data_); }); })) return;
  for_poisoned([&](std::size_t index) { leftovers.narrow(index, host_[index].unwritten); });
}

Verdict Trial::judge_with(const Leftovers& leftovers) {
  Verdict verdict;
  const auto judge_on_device = [&] {
    for_poisoned([&](std::size_t index) { device_data_->limit_unwritten(index, leftovers.on_device(index)); });
    verdict = runner::judge(host_, *device_data_);
  };
  if (try_on_device(judge_on_device)) return verdict;
  for_poisoned([&](std::size_t index) { host_[index].unwritten = leftovers.on_host(index); });
  return runner::judge(host_);
}

bool Trial::try_on_device(const std::function<void()>& work) {
  if (!device_data_) return false;
  try {
    work();
    return true;
  } catch (const device_data::Doubt&) {
    hand_over();
    return false;
  }
}

void Trial::hand_over() {
  if (!device_data_) return;
  for (std::size_t index = 0; index < host_.size(); ++index) {
    if (std::optional<Bytes> values = device_data_->costly_expectation(index))
      host_[index].expectation = {std::move(*values), std::nullopt};
  }
  prepare_on_host();
  download_contents();
}

void Trial::download_contents() {
  for (std::size_t index = 0; index < host_.size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    HostBuffer& host = host_[index];
    host.final = device::download(device_, host.address, buffer.layout.size_in_bytes());
    if (buffer.is_poisoned()) host.unwritten = data::find_unchanged(buffer.layout, host.initial.value(), *host.final);
  }
  release();
}

void Trial::release() {
  arguments_.clear();
  device_data_.reset();
  allocations_.clear();
  kernels_.clear();
  modules_.clear();
}

void Trial::for_poisoned(const std::function<void(std::size_t)>& visit) const {
  for (std::size_t index = 0; index < host_.size(); ++index) {
    if (plan_.buffers[index].is_poisoned()) visit(index);
  }
}

device::Address Trial::address_of(std::size_t index, const Guard& guard) const {
  return host_[index].address +
         static_cast<std::uint64_t>(guard.first_index) * size_of(plan_.buffers[index].layout.type);
}

}  // namespace cubin::runner
