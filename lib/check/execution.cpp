#include "check/execution.hpp"

#include "check/explain.hpp"
#include "support/violation.hpp"

namespace cubin::check {
namespace {

/// The conditions are for the case's own launches, and not for the data kernels.
class ScopedConditions {
 public:
  ScopedConditions(device::Device& device, const device::Conditions& conditions) : device_(device) {
    device_.set_conditions(conditions);
  }
  ScopedConditions(const ScopedConditions&) = delete;
  ~ScopedConditions() { device_.set_conditions({}); }

 private:
  device::Device& device_;
};

}  // namespace

Execution::Execution(const plan::Plan& plan, unsigned number, DeviceSession& session,
                     const std::optional<device_data::Program>& program, const Setup& setup)
    : plan_(plan), device_(session.device()), conditions_{setup.schedule, number}, modules_(setup.kept.modules) {
  for (std::size_t code = modules_.size(); code < plan.code.size(); ++code)
    modules_.push_back(session.load(plan.code[code]));
  for (const auto& [buffer, value] : setup.kept.values_at_load) {
    const plan::Symbol& variable = plan.buffers[buffer].variable.value();
    device_.upload(modules_[variable.code]->address_of(variable.name), value);
  }
  for (const plan::Launch& launch : plan.launches)
    kernels_.push_back(&modules_[launch.kernel.code]->kernel(launch.kernel.name));
  data_ = std::make_unique<DataOwner>(plan, number, session, modules_, program, setup.guard_pages);
  for (const plan::Launch& launch : plan.launches) arguments_.emplace_back(launch, data_->placement());
}

ModuleState Execution::modules() const {
  ModuleState state{modules_};
  for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
    if (const std::optional<Bytes>& value = data_->placement().buffers[index].value_at_load)
      state.values_at_load[index] = *value;
  }
  return state;
}

/// For this launch and the dependent ones that follow it, since a kernel between them would end their overlap.
void Execution::poison_shared_memory(std::size_t first_launch) {
  for (std::size_t index = first_launch; index < plan_.launches.size(); ++index) {
    if (index != first_launch && !plan_.launches[index].config.dependent) break;
    kernels_[index]->poison_shared_memory(plan_.launches[index].config);
  }
}

/// A launch that is repeated would say the same again, so only the first warning of each kind is kept.
void Execution::add_warnings(const std::string& launch) {
  if (device_.monitor() == nullptr) return;
  for (const Violation& violation : device_.monitor()->take_warnings()) {
    Finding warning = finding_of(violation);
    warning.message = formatted("{}: {}", launch, warning.message);
    std::vector<Finding>& warnings = data_->launch_warnings;
    if (std::none_of(warnings.begin(), warnings.end(),
                     [&](const Finding& other) { return other.kind == warning.kind; }))
      warnings.push_back(std::move(warning));
  }
}

void Execution::queue(std::size_t launch, std::uint64_t count) {
  std::vector<void*> pointers = arguments_[launch].pointers();
  for (std::uint64_t done = 0; done < count; ++done) kernels_[launch]->launch(plan_.launches[launch].config, pointers);
}

// Waiting after each launch tells which kernel faulted or hung. A dependent launch must be free to overlap the one
// before it, so those two are waited for together.
std::unique_ptr<DataOwner> Execution::run(Watchdog& watchdog, const Result& so_far) && {
  const ScopedConditions conditions(device_, conditions_);
  if (device_.monitor() != nullptr) device_.monitor()->take_warnings();  // Those of a launch that then failed.
  const Deadline deadline(plan_.timeout);
  std::string running;
  for (std::size_t index = 0; index < plan_.launches.size(); ++index) {
    const plan::Launch& launch = plan_.launches[index];
    running += formatted("{}{}", running.empty() ? "" : " or ", launch.label);
    Result timed_out = so_far;
    timed_out.add_problem({FindingKind::timeout, formatted("{} was still running after {} s", running, plan_.timeout)});
    watchdog.arm(deadline.seconds_left(), timed_out);
    try {
      if (index == 0 || !launch.config.dependent) poison_shared_memory(index);
      queue(index, launch.repeat);
      if (index + 1 < plan_.launches.size() && plan_.launches[index + 1].config.dependent) continue;
      device_.synchronize();
    } catch (const Violation& violation) {
      throw Violation(violation.rule(), formatted("{}: {}", running, violation.what()), violation.buffer());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::fault)
        throw Error(error.kind(), formatted("{}: {}", launch.where.text(), error.what()));
      throw Error(error.kind(), formatted("{}: {}{}", running, error.what(), fault_hints(plan_, index, error.what())));
    }
    add_warnings(running);
    running.clear();
  }
  watchdog.disarm();
  modules_.clear();  // The data keeps them for as long as it needs them.
  return std::move(data_);
}

}  // namespace cubin::check
