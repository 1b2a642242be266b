// Takes cases from spec to result, keeping the device open, the modules compiled and Python running between them.
#pragma once

#include "check/check_plan.hpp"
#include "device/selection.hpp"
#include "plan/module_cache.hpp"
#include "reference/call.hpp"

namespace cubin::runner {

/// No function throws: whatever goes wrong is in the result.
class CaseRunner {
 public:
  /// The device is opened by the first call, and any later call must name the same one.
  Result run(const plan::Subject& subject, const device::Selection& selection, const check::RunOptions& options,
             Watchdog& watchdog);

  /// Runs the case and, if it passes, times it. `other`, if not null, is the same spec with another module.
  Result bench(const plan::Subject& subject, const spec::Spec* other, const device::Selection& selection,
               Watchdog& watchdog);

  /// Does everything that run() does except launching. With `architectures`, an image must exist for each and fit its
  /// limits.
  Result check(const plan::Subject& subject, std::span<const image::Architecture> architectures, Watchdog& watchdog);

 private:
  device::Device& open_once(const device::Selection& selection);
  /// Also names the device in the result. Returns nullopt if the case is skipped on that device.
  std::optional<plan::Plan> plan_for_device(const plan::Subject& subject, const device::Selection& selection,
                                            reference::Calls& calls, Watchdog& watchdog, Result& result);
  plan::Plan make_plan(const plan::Subject& subject, const plan::Target& target, reference::Calls* calls,
                       Watchdog& watchdog);

  std::optional<check::DeviceSession> session_;
  std::optional<Error> device_error_;
  plan::ModuleCache modules_;
  reference::Interpreter python_;
};

}  // namespace cubin::runner
