#include "runner/session.hpp"

#include "plan/planner.hpp"
#include "runner/trial.hpp"
#include "runner/verdict.hpp"

namespace cubin::runner {
namespace {

using numeric::PoisonVariant;

template <typename Work>
Result catching_errors(const Work& work) {
  Result result;
  try {
    work(result);
  } catch (const Error& error) {
    result.add_error(error);
  } catch (const std::bad_alloc&) {
    result.add_problem({FindingKind::unsupported, "this machine ran out of host memory"});
  }
  return result;
}

void record(Verdict verdict, Result& result) {
  for (Finding& problem : verdict.problems) result.add_problem(std::move(problem));
  result.warnings = std::move(verdict.warnings);
}

/// An element is unwritten only if it kept its poison in both trials.
void agree_on_unwritten(HostData& first, HostData& second) {
  for (std::size_t buffer = 0; buffer < first.size(); ++buffer) {
    data::Flags& flags = first[buffer].unwritten;
    const data::Flags& other = second[buffer].unwritten;
    if (other.empty()) flags.clear();
    for (std::size_t index = 0; index < flags.size(); ++index) flags[index] &= other[index];
    second[buffer].unwritten = flags;
  }
}

void run_plan(const plan::Plan& plan, device::Device& device, Watchdog& watchdog, Result& result) {
  HostData first = run_trial(plan, PoisonVariant::first, device, watchdog, result);
  result.output = watchdog.take_output();
  Verdict verdict = judge(first);
  if (verdict.is_in_doubt) {
    HostData second = run_trial(plan, PoisonVariant::second, device, watchdog, result);
    watchdog.take_output();  // It says the same again.
    agree_on_unwritten(first, second);
    verdict = judge(first);
    if (verdict.problems.empty()) verdict = judge(second);
  }
  record(std::move(verdict), result);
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
  record(judge(host), result);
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

device::Device& Session::opened(const device::Selection& selection) {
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

Result Session::run(const spec::Spec& spec, const spec::Case& chosen, const device::Selection& selection,
                    Watchdog& watchdog) {
  Result outcome = catching_errors([&](Result& result) {
    device::Device& device = opened(selection);
    const device::Properties& properties = device.properties();
    result.device = properties.id;
    result.device_name = properties.description;
    if (std::optional<std::string> reason = plan::unmet_requirement(spec, chosen, properties)) {
      result.status = Status::skip;
      result.skip_reason = std::move(*reason);
      return;
    }
    run_plan(plan::make_plan(spec, chosen, {properties}, modules_), device, watchdog, result);
  });
  watchdog.disarm();  // An error may have left it armed.
  return outcome;
}

Result Session::check(const spec::Spec& spec, const spec::Case& chosen,
                      std::span<const image::Architecture> architectures) {
  return catching_errors([&](Result& result) {
    const std::vector<plan::Target> targets = targets_to_check(spec, chosen, architectures);
    result.device = joined(targets, ",", [](const plan::Target& target) { return target.device.id; });
    for (const plan::Target& target : targets) {
      if (result.status == Status::pass) rehearse(plan::make_plan(spec, chosen, target, modules_), result);
    }
  });
}

}  // namespace cubin::runner
