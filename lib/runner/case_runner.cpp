#include "runner/case_runner.hpp"

#include "plan/planner.hpp"
#include "runner/timer.hpp"

namespace cubin::runner {
namespace {

constexpr double kCompileSeconds = 300;
constexpr const char* kRival = "with the other module";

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

std::vector<plan::Target> targets_to_check(const spec::Spec& spec, const spec::Case& chosen,
                                           std::span<const image::Architecture> architectures) {
  std::vector<plan::Target> targets;
  for (const image::Architecture& architecture : architectures)
    targets.push_back({device::architecture_properties(architecture)});
  const device::Properties reference = device::reference_properties();
  const std::optional<image::Architecture> required = plan::required_architecture(spec, chosen, reference);
  if (!targets.empty()) return targets;
  // Source that requires a later GPU would not compile for the reference.
  const bool suits_reference = !required || required->ptx_runs_on(reference.architecture.sm);
  return {{suits_reference ? reference : device::architecture_properties(*required), /*needs_matching_image=*/false}};
}

void add_rivals_findings(const Result& of_rival, Result& result) {
  const auto marked = [](Finding finding) {
    finding.message = formatted("{}: {}", kRival, finding.message);
    return finding;
  };
  for (const Finding& problem : of_rival.problems) result.add_problem(marked(problem));
  for (const Finding& warning : of_rival.warnings) {
    const auto is_same = [&](const Finding& own) { return own.message == warning.message; };
    if (std::none_of(result.warnings.begin(), result.warnings.end(), is_same))
      result.warnings.push_back(marked(warning));
  }
}

}  // namespace

device::Device& CaseRunner::opened(const device::Selection& selection) {
  if (!workbench_ && !device_error_) {
    try {
      workbench_.emplace(device::open_device(selection));
    } catch (const Error& error) {
      device_error_.emplace(ErrorKind::unsupported,
                            formatted("{}\n--device cpu runs specs without a GPU.", error.what()));
    }
  }
  if (device_error_) throw Error(*device_error_);
  return workbench_->device();
}

plan::Plan CaseRunner::planned(const plan::Subject& subject, const plan::Target& target, Watchdog& watchdog) {
  Result too_slow;
  too_slow.add_problem({FindingKind::invalid, formatted("{}: compiling took more than {} s, which is the limit",
                                                        subject.spec.path, kCompileSeconds)});
  watchdog.arm(kCompileSeconds, too_slow);
  plan::Plan plan = plan::make_plan(subject, target, modules_);
  watchdog.disarm();
  return plan;
}

std::optional<plan::Plan> CaseRunner::planned_for_device(const plan::Subject& subject,
                                                         const device::Selection& selection, Watchdog& watchdog,
                                                         Result& result) {
  const device::Properties& properties = opened(selection).properties();
  result.device = properties.id;
  result.device_name = properties.description;
  if (std::optional<std::string> reason = plan::unmet_requirement(subject.spec, subject.chosen, properties)) {
    result.status = Status::skip;
    result.skip_reason = std::move(*reason);
    return std::nullopt;
  }
  return planned(subject, {properties}, watchdog);
}

Result CaseRunner::run(const plan::Subject& subject, const device::Selection& selection, const RunOptions& options,
                       Watchdog& watchdog) {
  return catching_errors(watchdog, [&](Result& result) {
    if (const auto plan = planned_for_device(subject, selection, watchdog, result))
      run_plan(*plan, options, *workbench_, watchdog, result);
  });
}

Result CaseRunner::bench(const plan::Subject& subject, const spec::Spec* rival, const device::Selection& selection,
                         Watchdog& watchdog) {
  return catching_errors(watchdog, [&](Result& result) {
    const std::optional<plan::Plan> plan = planned_for_device(subject, selection, watchdog, result);
    if (plan) run_plan(*plan, {}, *workbench_, watchdog, result);
    std::optional<plan::Plan> rival_plan;
    if (result.status == Status::pass && rival != nullptr) {
      Result of_rival;
      in_context(kRival, [&] {
        rival_plan = planned({*rival, subject.chosen, subject.siblings}, {workbench_->device().properties()}, watchdog);
        run_plan(*rival_plan, {}, *workbench_, watchdog, of_rival);
      });
      add_rivals_findings(of_rival, result);
    }
    if (result.status == Status::pass)
      time_plan(*plan, rival_plan ? &*rival_plan : nullptr, *workbench_, watchdog, result);
  });
}

Result CaseRunner::check(const plan::Subject& subject, std::span<const image::Architecture> architectures,
                         Watchdog& watchdog) {
  return catching_errors(watchdog, [&](Result& result) {
    const std::vector<plan::Target> targets = targets_to_check(subject.spec, subject.chosen, architectures);
    result.device = joined(targets, ",", [](const plan::Target& target) { return target.device.id; });
    for (const plan::Target& target : targets) {
      if (result.status == Status::pass) rehearse(planned(subject, target, watchdog), result);
    }
  });
}

}  // namespace cubin::runner
