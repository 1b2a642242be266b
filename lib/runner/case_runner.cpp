#include "runner/case_runner.hpp"

#include "plan/planner.hpp"
#include "runner/trial.hpp"
#include "runner/verdict.hpp"

namespace cubin::runner {
namespace {

constexpr double kCompileSeconds = 300;

template <typename Work>
Result catching_errors(Watchdog& watchdog, const Work& work) {
  Result result;
  try {
    work(result);
  } catch (const Error& error) {
    result.add_error(error);
  } catch (const std::bad_alloc&) {
    result.add_problem({FindingKind::unsupported, "this machine ran out of host memory"});
  }
  watchdog.disarm();  // An error may have left it armed.
  return result;
}

void record(const plan::Plan& plan, Verdict verdict, Result& result) {
  for (Finding& problem : verdict.problems) result.add_problem(std::move(problem));
  result.warnings = std::move(verdict.warnings);
  for (const std::string& doubt : plan.doubts) result.warnings.push_back({FindingKind::ambiguous, doubt});
}

/// An element is unwritten only if it kept its poison in every trial.
void agree_on_unwritten(std::vector<HostData>& trials) {
  for (std::size_t buffer = 0; buffer < trials.front().size(); ++buffer) {
    data::Flags flags = trials.front()[buffer].unwritten;
    for (const HostData& trial : trials) {
      if (trial[buffer].unwritten.empty()) flags.clear();
      for (std::size_t index = 0; index < flags.size(); ++index) flags[index] &= trial[buffer].unwritten[index];
    }
    for (HostData& trial : trials) trial[buffer].unwritten = flags;
  }
}

void run_plan(const plan::Plan& plan, device::Device& device, Watchdog& watchdog, Result& result) {
  std::vector<HostData> trials;
  trials.push_back(run_trial(plan, 0, device, watchdog, result));
  result.output = watchdog.take_output();
  Verdict verdict = judge(trials.front());
  if (verdict.trials_needed > 1) {
    for (unsigned number = 1; number < verdict.trials_needed; ++number) {
      trials.push_back(run_trial(plan, number, device, watchdog, result));
      watchdog.take_output();  // It says the same again.
    }
    agree_on_unwritten(trials);
    for (const HostData& trial : trials) {
      verdict = judge(trial);
      if (!verdict.problems.empty()) break;
    }
  }
  record(plan, std::move(verdict), result);
}

/// Expressions may use addresses, so buffers get ones that a device might have given.
void rehearse(const plan::Plan& plan, Result& result) {
  HostData host(plan);
  device::Address next = 0x7f00'0000'0000;
  for (std::size_t index = 0; index < host.size(); ++index) {
    host[index].address = next;
    next += align_up(plan.buffers[index].layout.size_in_bytes(), kGuardBytes) + 2 * kGuardBytes;
  }
  host.prepare();
  record(plan, judge(host), result);
}

std::vector<plan::Target> targets_to_check(const spec::Spec& spec, const spec::Case& chosen,
                                           std::span<const image::Architecture> architectures) {
  std::vector<plan::Target> targets;
  for (const image::Architecture& architecture : architectures)
    targets.push_back({device::architecture_properties(architecture.sm)});
  const device::Properties reference = device::reference_properties();
  const std::optional<image::Architecture> required = plan::required_architecture(spec, chosen, reference);
  if (!targets.empty()) return targets;
  // Source that requires a later GPU would not compile for the reference.
  const bool suits_reference = !required || required->ptx_runs_on(reference.sm);
  return {
      {suits_reference ? reference : device::architecture_properties(required->sm), /*needs_matching_image=*/false}};
}

}  // namespace

device::Device& CaseRunner::opened(const device::Selection& selection) {
  if (!device_ && !device_error_) {
    try {
      device_ = device::open_device(selection);
    } catch (const Error& error) {
      device_error_.emplace(ErrorKind::unsupported,
                            formatted("{}\n--device cpu runs specs without a GPU.", error.what()));
    }
  }
  if (device_error_) throw Error(*device_error_);
  return *device_;
}

plan::Plan CaseRunner::planned(const spec::Spec& spec, const spec::Case& chosen, const plan::Target& target,
                               Watchdog& watchdog) {
  Result too_slow;
  too_slow.add_problem({FindingKind::invalid, formatted("{}: compiling took more than {} s, which is the limit",
                                                        spec.path, kCompileSeconds)});
  watchdog.arm(kCompileSeconds, too_slow);
  plan::Plan plan = plan::make_plan(spec, chosen, target, modules_);
  watchdog.disarm();
  return plan;
}

Result CaseRunner::run(const spec::Spec& spec, const spec::Case& chosen, const device::Selection& selection,
                       Watchdog& watchdog) {
  return catching_errors(watchdog, [&](Result& result) {
    device::Device& device = opened(selection);
    const device::Properties& properties = device.properties();
    result.device = properties.id;
    result.device_name = properties.description;
    if (std::optional<std::string> reason = plan::unmet_requirement(spec, chosen, properties)) {
      result.status = Status::skip;
      result.skip_reason = std::move(*reason);
      return;
    }
    run_plan(planned(spec, chosen, {properties}, watchdog), device, watchdog, result);
  });
}

Result CaseRunner::check(const spec::Spec& spec, const spec::Case& chosen,
                         std::span<const image::Architecture> architectures, Watchdog& watchdog) {
  return catching_errors(watchdog, [&](Result& result) {
    const std::vector<plan::Target> targets = targets_to_check(spec, chosen, architectures);
    result.device = joined(targets, ",", [](const plan::Target& target) { return target.device.id; });
    for (const plan::Target& target : targets) {
      if (result.status == Status::pass) rehearse(planned(spec, chosen, target, watchdog), result);
    }
  });
}

}  // namespace cubin::runner
