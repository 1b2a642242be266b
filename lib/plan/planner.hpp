#pragma once

#include "plan/module_cache.hpp"
#include "reference/call.hpp"

namespace cubin::plan {

/// Evaluates a case and makes every check that needs no data. Mistakes in the spec are thrown as `invalid`; only if
/// there are none is an exceeded device limit thrown as `unsupported`. Without `calls` no Python
/// reference is imported, and the plan is only for a dry run.
Plan make_plan(const Subject& subject, const Target& target, ModuleCache& modules, reference::Calls* calls = nullptr);

/// The spec's cases, less those for which its `only` is false. Refuses a spec that has none left. No device is open
/// yet, so a case stays if its `only` uses the device's properties.
std::vector<spec::Case> existing_cases(const spec::Spec& spec);

/// Why such a case is skipped after all, if it is.
std::optional<std::string> ruled_out_by_only(const spec::Spec& spec, const spec::Case& chosen,
                                             const device::Properties& device);

/// The architecture that the case's `requires` names, if any.
std::optional<image::Architecture> required_architecture(const spec::Spec& spec, const spec::Case& chosen,
                                                         const device::Properties& device);

/// Why the case is skipped on this device, if it is.
std::optional<std::string> unmet_requirement(const spec::Spec& spec, const spec::Case& chosen,
                                             const device::Properties& device);

}  // namespace cubin::plan
