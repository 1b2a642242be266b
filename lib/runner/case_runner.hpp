// Takes cases from spec to result, keeping the device open, the modules compiled and Python running between them.
#pragma once

#include "check/check_plan.hpp"
#include "device/selection.hpp"
#include "plan/module_cache.hpp"
#include "reference/call.hpp"
#include "worker/turn.hpp"

namespace cubin::runner {

/// Whatever goes wrong is in the result. Functions throw only what worker::Work may.
class CaseRunner {
 public:
  /// For a run with several workers, which share what they compile and have `bytes_each` of memory. Call it before
  /// they start.
  void share_machine(std::uint64_t bytes_each);

  /// The device is opened by the first call, and any later call must name the same one.
  Result run(const plan::Subject& subject, const device::Selection& selection, const check::RunOptions& options,
             const worker::Turn& turn);

  /// Runs the case and, if it passes, times it. `other`, if not null, is the same spec with another module.
  Result bench(const plan::Subject& subject, const spec::Spec* other, const device::Selection& selection,
               const worker::Turn& turn);

  /// Does everything that run() does except launching. With `architectures`, an image must exist for each and fit its
  /// limits.
  Result check(const plan::Subject& subject, std::span<const image::Architecture> architectures,
               const worker::Turn& turn);

 private:
  const device::Properties& open_once(const device::Selection& selection, const worker::Turn& turn);
  /// Also names the device in the result. Returns nullopt if the case is skipped on that device.
  std::optional<plan::Plan> plan_for_device(const plan::Subject& subject, const device::Selection& selection,
                                            reference::Calls* calls, const worker::Turn& turn, Result& result);
  plan::Plan make_plan(const plan::Subject& subject, const plan::Target& target, reference::Calls* calls,
                       const worker::Turn& turn);

  std::optional<SharedMemo> compilations_;
  std::uint64_t bytes_each_ = 0;
  std::optional<check::DeviceSession> session_;
  std::optional<Error> device_error_;
  plan::ModuleCache modules_;
  reference::Interpreter python_;
};

}  // namespace cubin::runner
