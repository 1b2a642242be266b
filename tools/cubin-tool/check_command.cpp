#include "commands.hpp"

#include "runner/case_runner.hpp"
#include "toolchain/loading.hpp"

namespace cubin::tool {

ExitCode execute(const CheckCommand& command) {
  std::vector<image::Architecture> architectures;
  for (const ArchitectureFilter& filter : parse_filters("--arch", command.architectures)) {
    in_context("--arch", [&] { toolchain::check_exists(filter.architecture()); });
    architectures.push_back(filter.architecture());
  }

  SuiteAction action;
  action.work = [&](runner::CaseRunner& cases, const Job& /*job*/, const plan::Subject& subject,
                    const worker::Turn& turn) { return cases.check(subject, architectures, turn); };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
