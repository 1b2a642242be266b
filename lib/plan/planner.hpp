#pragma once

#include "plan/module_cache.hpp"

namespace cubin::plan {

/// Evaluates a case and makes every check that needs no data. Mistakes in the spec are thrown as `invalid`; only if
/// there are none is an exceeded device limit thrown as `unsupported`.
Plan make_plan(const Subject& subject, const Target& target, ModuleCache& modules);

/// The architecture that the case's `requires` names, if any.
std::optional<image::Architecture> required_architecture(const spec::Spec& spec, const spec::Case& chosen,
                                                         const device::Properties& device);
std::optional<image::Architecture> required_architecture(const spec::Spec& spec, Scope& scope);

/// Why the case is skipped on this device, if it is.
std::optional<std::string> unmet_requirement(const spec::Spec& spec, const spec::Case& chosen,
                                             const device::Properties& device);

}  // namespace cubin::plan
