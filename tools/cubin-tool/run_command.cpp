#include "run_command.hpp"

#include "runner/case_runner.hpp"

namespace cubin::tool {

ExitCode execute(const RunCommand& command) {
  auto selection = device::Selection::parse(command.device);
  SuiteAction action{.command = {"run"}, .launches = true};
  if (command.device != "auto") action.command.insert(action.command.end(), {"--device", command.device});

  if (command.races) {
    if (selection.kind != "auto" && selection.kind != "cpu") refuse("--races needs --device cpu");
    selection = {.kind = "cpu", .finds_races = true};
    action.command.emplace_back("--races");
  }

  runner::CaseRunner cases;
  action.work = [&](const spec::Spec& spec, const spec::Case& chosen, runner::Watchdog& watchdog) {
    return cases.run(spec, chosen, selection, watchdog);
  };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
