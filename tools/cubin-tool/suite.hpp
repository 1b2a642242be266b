// What `run`, `check` and `bench` share: finding cases, doing each in a worker, reporting, and the exit code.
#pragma once

#include <functional>

#include "exit_code.hpp"
#include "jobs.hpp"
#include "plan/module_cache.hpp"
#include "report/baseline.hpp"
#include "result/watchdog.hpp"

namespace cubin::tool {

struct SuiteAction {
  bool launches = false;
  std::optional<std::string> all_gpus_of{};  ///< Starts a worker for each GPU of this kind. Otherwise there is one.
  report::Baseline* baseline = nullptr;      ///< It judges each result before that is reported.
  std::set<std::string> tuned_names{};       ///< Those of --best.
  std::function<Result(const Job&, const plan::Subject&, unsigned worker, Watchdog&)> work{};

  std::function<void(const std::vector<Job>&)> prepare{};  ///< Optional. Runs in this process, before any case.
};

ExitCode run_suite(const SuiteOptions& options, const SuiteAction& action);

}  // namespace cubin::tool
