#include "commands.hpp"

#include "runner/case_runner.hpp"

namespace cubin::tool {

ExitCode execute(const CheckCommand& command) {
  SuiteAction action{.launches = false};
  std::vector<image::Architecture> architectures;
  for (const std::string& name : command.architectures)
    architectures.push_back(image::parse_architecture("--arch", name));

  runner::CaseRunner cases;
  action.work = [&](const Job& /*job*/, const plan::Subject& subject, unsigned /*worker*/, Watchdog& watchdog) {
    return cases.check(subject, architectures, watchdog);
  };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
