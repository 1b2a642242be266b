// Takes cases from spec to result, keeping the device and the modules from one to the next.
#pragma once

#include "device/selection.hpp"
#include "plan/module_cache.hpp"
#include "runner/plan_runner.hpp"

namespace cubin::runner {

/// No function throws: whatever goes wrong is in the result.
class CaseRunner {
 public:
  /// The device is opened by the first call, and any later call must name the same one.
  Result run(const plan::Subject& subject, const device::Selection& selection, const RunOptions& options,
             Watchdog& watchdog);

  /// Runs the case and, if it passes, times it. `rival`, if not null, is the same spec with another module.
  Result bench(const plan::Subject& subject, const spec::Spec* rival, const device::Selection& selection,
               Watchdog& watchdog);

  /// Does all that run() does but launch. With `architectures`, an image must exist for each and fit its limits.
  Result check(const plan::Subject& subject, std::span<const image::Architecture> architectures, Watchdog& watchdog);

 private:
  device::Device& opened(const device::Selection& selection);
  /// Names the device in the result. Empty if the case is skipped there.
  std::optional<plan::Plan> planned_for_device(const plan::Subject& subject, const device::Selection& selection,
                                               Watchdog& watchdog, Result& result);
  plan::Plan planned(const plan::Subject& subject, const plan::Target& target, Watchdog& watchdog);

  std::optional<Workbench> workbench_;
  std::optional<Error> device_error_;
  plan::ModuleCache modules_;
};

}  // namespace cubin::runner
