// What `run`, `check` and `bench` share: finding cases, doing each in a worker, reporting, and the exit code.
#pragma once

#include <functional>

#include "exit_code.hpp"
#include "jobs.hpp"
#include "report/baseline.hpp"
#include "runner/case_runner.hpp"

namespace cubin::tool {

struct SuiteAction {
  std::optional<device::Selection> device{};  ///< Empty if nothing is launched.
  bool is_timed = false;                      ///< Then nothing else may run meanwhile.
  bool dumps = false;
  report::Baseline* baseline = nullptr;  ///< It judges each result before that is reported.
  std::set<std::string> tuned_names{};   ///< Those of --best.
  std::function<Result(runner::CaseRunner&, const Job&, const plan::Subject&, const worker::Turn&)> work{};

  std::function<void(const std::vector<Job>&)> prepare{};  ///< Optional. Runs in this process, before any case.
};

ExitCode run_suite(const SuiteOptions& options, const SuiteAction& action);

}  // namespace cubin::tool
