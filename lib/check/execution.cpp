#include "check/execution.hpp"

#include "check/explain.hpp"
#include "support/violation.hpp"

namespace cubin::check {

Execution::Execution(const plan::Plan& plan, unsigned number, DeviceSession& session,
                     const std::optional<device_data::Program>& program)
    : plan_(plan), device_(session.device()) {
  Modules modules;
  for (const auto& code : plan.code) modules.push_back(session.load(code));
  for (const plan::Launch& launch : plan.launches)
    kernels_.push_back(&modules[launch.kernel.code]->kernel(launch.kernel.name));
  data_ = std::make_unique<DataOwner>(plan, number, session, std::move(modules), program);
  for (const plan::Launch& launch : plan.launches) arguments_.emplace_back(launch, data_->placement());
}

void Execution::queue(std::size_t launch, std::uint64_t count) {
  std::vector<void*> pointers = arguments_[launch].pointers();
  for (std::uint64_t done = 0; done < count; ++done) kernels_[launch]->launch(plan_.launches[launch].config, pointers);
}

// Waiting after each launch tells which kernel faulted or hung. A dependent launch must be free to overlap the one
// before it, so those two are waited for together.
std::unique_ptr<DataOwner> Execution::run(Watchdog& watchdog, const Result& so_far) && {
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
      if (error.kind() != ErrorKind::fault)
        throw Error(error.kind(), formatted("{}: {}", launch.where.text(), error.what()));
      throw Error(error.kind(), formatted("{}: {}{}", running, error.what(), fault_hints(plan_, index, error.what())));
    }
    running.clear();
  }
  watchdog.disarm();
  return std::move(data_);
}

}  // namespace cubin::check
