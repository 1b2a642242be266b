#include "runner/case_runner.hpp"

#include "plan/planner.hpp"
#include "timing/benchmark.hpp"

namespace cubin::runner {
namespace {

constexpr double kCompileSeconds = 300;
constexpr const char* kOtherModule = "with the other module";

/// The result of `work`, without the findings that the spec allows. What `work` throws is always a problem, since it
/// left the case unchecked.
template <typename Work>
Result result_of(const spec::Spec& spec, Watchdog& watchdog, const Work& work) {
  Result result;
  Result thrown;
  try {
    work(result);
  } catch (const Error& error) {
    thrown.add_error(error);
  } catch (const std::bad_alloc&) {
    thrown.add_problem({FindingKind::unsupported, "this machine ran out of host memory"});
  }
  watchdog.disarm();  // An error may have left it armed.
  result.drop(spec.allowed);
  for (Finding& problem : thrown.problems) result.add_problem(std::move(problem));
  return result;
}

std::vector<plan::Target> targets_to_check(const spec::Spec& spec, const spec::Case& chosen,
                                           std::span<const image::Architecture> architectures) {
  std::vector<plan::Target> targets;
  for (const image::Architecture& architecture : architectures) {
    targets.push_back({.device = device::architecture_properties(architecture),
                       .checks_loading = true,
                       .is_family = architecture.suffix == image::Architecture::Suffix::family});
  }
  const device::Properties reference = device::reference_properties();
  const std::optional<image::Architecture> required = plan::required_architecture(spec, chosen, reference);
  if (!targets.empty()) return targets;
  // Source that requires a later GPU would not compile for the reference.
  const bool suits_reference = !required || required->ptx_runs_on(reference.architecture.sm);
  return {{.device = suits_reference ? reference : device::architecture_properties(*required),
           .needs_matching_image = false,
           .checks_loading = true}};
}

void add_others_findings(const Result& others_result, Result& result) {
  const auto marked = [](Finding finding) {
    finding.message = formatted("{}: {}", kOtherModule, finding.message);
    return finding;
  };
  for (const Finding& problem : others_result.problems) result.add_problem(marked(problem));
  for (const Finding& warning : others_result.warnings) {
    const auto is_same = [&](const Finding& own) { return own.message == warning.message; };
    if (std::none_of(result.warnings.begin(), result.warnings.end(), is_same))
      result.warnings.push_back(marked(warning));
  }
}

device::Properties properties_of(const worker::Gpu& gpu) {
  device::Properties properties =
      device::architecture_properties(image::parse_architecture("the GPU", gpu.architecture));
  properties.multiprocessors = gpu.multiprocessors;
  properties.max_shared_bytes = gpu.max_shared_bytes;
  return properties;
}

/// The most host memory that running it may take.
double peak_bytes(const plan::Plan& plan) {
  constexpr double kCopies = 12;  // Before, after and expected; then the CPU device's own, and the state of its checks.
  double bytes = 0;
  for (const plan::Buffer& buffer : plan.buffers) bytes += static_cast<double>(buffer.layout.size_in_bytes());
  return kCopies * bytes;
}

}  // namespace

void CaseRunner::share_machine(std::uint64_t bytes_each) {
  modules_.share_through(compilations_.emplace());
  bytes_each_ = bytes_each;
}

const device::Properties& CaseRunner::open_once(const device::Selection& selection, const worker::Turn& turn) {
  if (!session_ && !device_error_) {
    try {
      const device::Properties& opened = session_.emplace(device::open_device(selection)).device().properties();
      turn.announce({opened.architecture.text(), opened.multiprocessors, opened.max_shared_bytes});
    } catch (const Error& error) {
      device_error_.emplace(ErrorKind::unsupported,
                            formatted("{}\n`run --device cpu` runs specs without a GPU.", error.what()));
    }
  }
  if (device_error_) throw Error(*device_error_);
  return session_->device().properties();
}

plan::Plan CaseRunner::make_plan(const plan::Subject& subject, const plan::Target& target, reference::Calls* calls,
                                 const worker::Turn& turn) {
  Result too_slow;
  too_slow.add_problem({FindingKind::invalid, formatted("{}: compiling took more than {} s, which is the limit",
                                                        subject.spec.path, kCompileSeconds)});
  if (compilations_) compilations_->set_waits(turn.may_wait);
  turn.watchdog.arm(kCompileSeconds, too_slow);
  plan::Plan plan = plan::make_plan(subject, target, modules_, calls);
  turn.watchdog.disarm();
  return plan;
}

std::optional<plan::Plan> CaseRunner::plan_for_device(const plan::Subject& subject, const device::Selection& selection,
                                                      reference::Calls* calls, const worker::Turn& turn,
                                                      Result& result) {
  const std::optional<worker::Gpu>& gpu = turn.role.compiles_for;
  const device::Properties& properties = gpu ? properties_of(*gpu) : open_once(selection, turn);
  result.device = properties.id;
  result.device_name = properties.description;
  if (std::optional<std::string> reason = plan::unmet_requirement(subject.spec, subject.chosen, properties)) {
    result.status = Status::skip;
    result.skip_reason = std::move(*reason);
    return std::nullopt;
  }
  return make_plan(subject, {properties}, calls, turn);
}

Result CaseRunner::run(const plan::Subject& subject, const device::Selection& selection,
                       const check::RunOptions& options, const worker::Turn& turn) {
  using enum worker::Assignment::Mode;
  std::set<std::string> hints;
  Result judged = result_of(subject.spec, turn.watchdog, [&](Result& result) {
    reference::Calls calls(python_);
    const auto plan = plan_for_device(subject, selection, turn.mode == compile ? nullptr : &calls, turn, result);
    if (!plan || turn.mode == compile) return;
    if (turn.mode == shared && peak_bytes(*plan) > static_cast<double>(bytes_each_)) throw worker::MustRunAlone();
    hints = plan->hints;
    check::run_plan(*plan, options, *session_, turn.watchdog, result);
  });
  if (judged.status == Status::fail) judged.notes.insert(judged.notes.end(), hints.begin(), hints.end());
  return judged;
}

Result CaseRunner::bench(const plan::Subject& subject, const spec::Spec* other, const device::Selection& selection,
                         const worker::Turn& turn) {
  Watchdog& watchdog = turn.watchdog;
  return result_of(subject.spec, watchdog, [&](Result& result) {
    reference::Calls calls(python_);
    const std::optional<plan::Plan> plan = plan_for_device(subject, selection, &calls, turn, result);
    if (plan) check::run_plan(*plan, {}, *session_, watchdog, result);
    std::optional<plan::Plan> other_plan;
    if (result.status == Status::pass && other != nullptr) {
      Result others_result;
      in_context(kOtherModule, [&] {
        other_plan =
            make_plan({*other, subject.chosen, subject.siblings}, {session_->device().properties()}, &calls, turn);
        check::run_plan(*other_plan, {}, *session_, watchdog, others_result);
      });
      add_others_findings(others_result, result);
    }
    if (result.status != Status::pass) return;
    result.variables = plan->variables;
    timing::time_plan(*plan, other_plan ? &*other_plan : nullptr, *session_, watchdog, result);
  });
}

Result CaseRunner::check(const plan::Subject& subject, std::span<const image::Architecture> architectures,
                         const worker::Turn& turn) {
  return result_of(subject.spec, turn.watchdog, [&](Result& result) {
    const std::vector<plan::Target> targets = targets_to_check(subject.spec, subject.chosen, architectures);
    result.device = joined(targets, ",", [](const plan::Target& target) { return target.device.id; });
    std::size_t checked = 0;
    for (const plan::Target& target : targets) {
      if (result.status != Status::pass) break;
      if (auto reason = plan::ruled_out_by_only(subject.spec, subject.chosen, target.device)) {
        result.skip_reason = std::move(*reason);
      } else {
        ++checked;
        check::dry_run(make_plan(subject, target, nullptr, turn), result);
      }
    }
    if (checked == 0)
      result.status = Status::skip;
    else
      result.skip_reason.clear();
  });
}

}  // namespace cubin::runner
