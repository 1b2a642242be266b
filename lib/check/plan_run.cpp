#include "check/plan_run.hpp"

namespace cubin::check {
namespace {

/// The executions of one run.
class Run {
 public:
  Run(const PlanRunner& runner, unsigned first_poison, const Setup& setup, Watchdog& watchdog, Result& result)
      : runner_(runner), first_poison_(first_poison), setup_(setup), watchdog_(watchdog), result_(result) {
    result_.output.clear();
    execute();
  }

  [[nodiscard]] const Verdict& first_verdict() const { return executions_.front().verdict; }

  /// Goes on until there are `count` executions.
  Judged finish(unsigned count) {
    if (count == 1 || first_verdict().error) return std::move(executions_.front());

    UnwrittenMasks masks;
    for (unsigned number = 0; number < count; ++number) {
      if (number != 0) execute();
      Judged& latest = executions_.back();
      latest.data->narrow(masks);
      const bool is_needed = runner_.dumps || (runner_.compares_runs && number == 0);
      if (!latest.verdict.finds_unwritten() && !is_needed) latest.data.reset();  // Its verdict is final.
    }
    for (Judged& judged : executions_) {
      if (judged.verdict.finds_unwritten()) judged.verdict = judged.data->judge(masks);
      if (!judged.verdict.is_clean()) return std::move(judged);
    }
    return std::move(executions_.front());
  }

 private:
  void execute() {
    Execution execution = prepare();
    result_.filled_on_device = execution.data().host_reason().empty();
    ModuleState modules = runner_.keeps_modules && executions_.empty() ? execution.modules() : ModuleState();
    std::unique_ptr<DataOwner> data = std::move(execution).run(watchdog_, result_);
    std::string output = watchdog_.take_output();
    if (executions_.empty()) result_.output = std::move(output);  // Later executions print the same again.
    if (runner_.dumps) results_of(*data);
    Verdict verdict = data->judge();
    executions_.push_back({std::move(data), std::move(verdict), std::move(modules)});
  }

  /// If the device has no room, earlier executions move their data to the host.
  Execution prepare() {
    const unsigned poison = first_poison_ + static_cast<unsigned>(executions_.size());
    try {
      // What has loaded in time once will do so again.
      return {runner_.plan, poison, runner_.session, runner_.program, setup_, poison == 0 ? &watchdog_ : nullptr};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported || executions_.empty()) throw;
    }
    for (const Judged& earlier : executions_) {
      if (earlier.data) earlier.data->move_to_host("the device has no room for another execution");
    }
    return {runner_.plan, poison, runner_.session, runner_.program, setup_};
  }

  const PlanRunner& runner_;
  unsigned first_poison_;
  const Setup& setup_;
  Watchdog& watchdog_;
  Result& result_;
  std::vector<Judged> executions_;
};

}  // namespace

Judged PlanRunner::run(Watchdog& watchdog, Result& result) const {
  const Setup ordinary{.batches_launches = batches_launches};
  Run run(*this, 0, ordinary, watchdog, result);
  return run.finish(run.first_verdict().executions_needed);
}

Judged PlanRunner::run_again(unsigned poison, const Setup& setup, Watchdog& watchdog, Result& result) const {
  Run run(*this, poison, setup, watchdog, result);
  return run.finish(run.first_verdict().finds_unwritten() ? 2 : 1);
}

const case_data::HostData& results_of(DataOwner& data) { return data.move_to_host("the results are dumped"); }

}  // namespace cubin::check
