#include "check_command.hpp"

#include "runner/case_runner.hpp"

namespace cubin::tool {

ExitCode execute(const CheckCommand& command) {
  SuiteAction action{.command = {"check"}, .launches = false};
  std::vector<image::Architecture> architectures;
  for (const std::string& name : command.architectures) {
    const std::optional<image::Architecture> architecture = image::Architecture::parse(name);
    if (!architecture) refuse("--arch: `{}` is not an architecture such as sm_90", name);
    architectures.push_back(*architecture);
    action.command.insert(action.command.end(), {"--arch", name});
  }

  runner::CaseRunner cases;
  action.work = [&](const Job& /*job*/, const plan::Subject& subject, unsigned /*lane*/, runner::Watchdog& watchdog) {
    return cases.check(subject, architectures, watchdog);
  };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
