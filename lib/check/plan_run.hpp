#pragma once

#include "check/execution.hpp"

namespace cubin::check {

struct Judged {
  std::unique_ptr<DataOwner> data;  ///< Null once nothing can need it.
  Verdict verdict;
  ModuleState modules{};  ///< As the launches left them, if the runner keeps them.
};

/// Makes runs of a plan. A run is as many executions as it takes to rule out that poison decided the outcome.
struct PlanRunner {
  const plan::Plan& plan;
  DeviceSession& session;
  std::optional<device_data::Program> program = device_data::make_program(plan, session.data_kernels());
  bool dumps = false;          ///< So every execution's results go to the host.
  bool compares_runs = false;  ///< So the first execution's data is kept, wherever it is.
  bool keeps_modules = false;
  bool batches_launches = false;  ///< In run(), as in Setup.

  /// Returns the first execution that failed, or else the first. Throws if a kernel faults.
  Judged run(Watchdog& watchdog, Result& result) const;

  /// The same for a case that has passed run(), which has tried the other poison already.
  Judged run_again(unsigned poison, const Setup& setup, Watchdog& watchdog, Result& result) const;
};

/// Downloads the results if they are not on the host yet.
const case_data::HostData& results_of(DataOwner& data);

}  // namespace cubin::check
