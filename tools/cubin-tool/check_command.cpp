#include "commands.hpp"

#include "runner/case_runner.hpp"

namespace cubin::tool {

ExitCode execute(const CheckCommand& command) {
  std::vector<image::Architecture> architectures;
  for (const std::string& name : command.architectures)
    architectures.push_back(image::parse_architecture("--arch", name));

  SuiteAction action;
  action.work = [&](runner::CaseRunner& cases, const Job& /*job*/, const plan::Subject& subject,
                    const worker::Turn& turn) { return cases.check(subject, architectures, turn); };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
