#include "plan/planner.hpp"

#include "plan/buffers.hpp"
#include "plan/launches.hpp"
#include "plan/python_references.hpp"
#include "support/text.hpp"

namespace cubin::plan {

Plan make_plan(const Subject& subject, const Target& target, ModuleCache& modules, reference::Calls* calls) {
  const spec::Spec& spec = subject.spec;
  Scope scope(spec, subject.chosen, target.device);
  Plan plan;
  plan.timeout = scope.timeout();
  plan.allowed = spec.allowed;
  plan.is_swept = !spec.sweep.factors.empty();
  scope.check_variables();
  plan.variables = scope.variable_values();
  if (spec.seed) plan.seed = scope.count(*spec.seed, "seed");
  plan.buffers = plan_buffers(spec, plan.seed, scope);
  for (const spec::Formula& assertion : spec.assertions)
    plan.assertions.push_back(scope.bind(assertion, expr::Stage::checking));

  const PlannedLaunches launches = plan_launches(subject, target, modules, scope, plan);
  for (std::size_t index = 0; index < spec.buffers.size(); ++index) {
    if (spec.buffers[index].symbol)
      attach_variable(spec.buffers[index], index, launches.parts, scope, target.device, plan);
  }
  if (calls != nullptr && !launches.exceeded_limit) bind_python_references(subject.chosen, scope, *calls, plan);
  plan.arrays = plan_arrays(plan.buffers);
  if (launches.exceeded_limit) throw Error(*launches.exceeded_limit);
  return plan;
}

std::vector<spec::Case> existing_cases(const spec::Spec& spec) {
  std::vector<spec::Case> cases = spec::cases_of(spec);
  if (!spec.only) return cases;
  const device::Properties any_device = device::reference_properties();
  constexpr double kSecondsForAll = 10;  // No worker has started yet, so no watchdog would end this.
  const Deadline deadline(kSecondsForAll);
  std::erase_if(cases, [&](const spec::Case& chosen) {
    if (deadline.has_passed())
      refuse_at(spec.only->where(), "choosing the cases took more than {} s, which is the limit", kSecondsForAll);
    Scope scope(spec, chosen, any_device);
    return !scope.boolean(*spec.only) && !scope.has_read_device();
  });
  if (cases.empty()) refuse_at(spec.only->where(), "`{}` is false for every case, so none is left", spec.only->text());
  return cases;
}

std::optional<std::string> ruled_out_by_only(const spec::Spec& spec, const spec::Case& chosen,
                                             const device::Properties& device) {
  if (!spec.only || Scope(spec, chosen, device).boolean(*spec.only)) return std::nullopt;
  return formatted("`{}` is false on {}", spec.only->text(), device.name);
}

std::optional<image::Architecture> required_architecture(const spec::Spec& spec, const spec::Case& chosen,
                                                         const device::Properties& device) {
  const std::optional<spec::Text>& sm = spec.requirements.sm;
  if (!sm) return std::nullopt;
  Scope scope(spec, chosen, device);
  std::string text = scope.text(*sm);
  if (scope.is_variable(text)) text = scope.text({"${" + text + "}", sm->where});
  std::optional<image::Architecture> architecture = image::Architecture::parse(lowercase(text));
  if (!architecture)
    refuse_at(sm->where, R"(`{}` is not an architecture; write 90 for sm_90 or later, or "90a" for exactly that)",
              text);
  return architecture;
}

std::optional<std::string> unmet_requirement(const spec::Spec& spec, const spec::Case& chosen,
                                             const device::Properties& device) {
  const std::optional<image::Architecture> architecture = required_architecture(spec, chosen, device);
  const std::vector<std::string>& kinds = spec.requirements.devices;
  if (!kinds.empty() && std::find(kinds.begin(), kinds.end(), device.kind) == kinds.end()) {
    return formatted("it requires a {} device", joined(kinds, " or "));
  }
  if (architecture && !architecture->ptx_runs_on(device.architecture.sm)) {
    return formatted("it requires {}, and the device is {}", architecture->text(), device.architecture.text());
  }
  return ruled_out_by_only(spec, chosen, device);
}

}  // namespace cubin::plan
