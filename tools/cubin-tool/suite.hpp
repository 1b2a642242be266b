// What `run`, `check` and `bench` share: finding cases, doing each in a worker, reporting, and the exit code.
#pragma once

#include <functional>

#include "exit_code.hpp"
#include "jobs.hpp"
#include "plan/module_cache.hpp"
#include "runner/watchdog.hpp"

namespace cubin::tool {

struct SuiteAction {
  std::vector<std::string> command;  ///< The command's name and its own options, for repeating a case.
  bool launches = false;
  std::optional<std::string> all_gpus_of{};  ///< A kind, of which each has a lane of its own. Or there is only lane 0.
  std::optional<std::string> baseline{};     ///< Its path. Only a run that succeeds may replace it.
  std::function<runner::Result(const Job&, const plan::Subject&, unsigned lane, runner::Watchdog&)> work{};

  // These two may be empty, and are called in this process.
  std::function<void(const std::vector<Job>&)> prepare{};  ///< Before any work.
  std::function<void(runner::Result&)> judge{};            ///< Before a result is reported.
};

ExitCode run_suite(const SuiteOptions& options, const SuiteAction& action);

}  // namespace cubin::tool
