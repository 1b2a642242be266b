// What `run` and `check` share: finding cases, doing each in a worker, reporting, and the exit code.
#pragma once

#include <functional>

#include "exit_code.hpp"
#include "runner/watchdog.hpp"
#include "spec/cases.hpp"
#include "suite_options.hpp"

namespace cubin::tool {

struct SuiteAction {
  std::vector<std::string> command;  ///< The command's name and its own options, for repeating a case.
  bool launches = false;
  std::function<runner::Result(const spec::Spec&, const spec::Case&, runner::Watchdog&)> work{};
};

ExitCode run_suite(const SuiteOptions& options, const SuiteAction& action);

}  // namespace cubin::tool
