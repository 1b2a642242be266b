#include "commands.hpp"

#include "runner/case_runner.hpp"
#include "support/output_file.hpp"

namespace cubin::tool {
namespace {

device::Selection selection_of(const RunCommand& command) {
  auto selection = device::Selection::parse(command.device);
  if (!command.races) return selection;
  if (command.no_races) refuse("--races and --no-races contradict each other");
  if (selection.is_gpu()) refuse("--races needs --device cpu");
  return {.kind = "cpu"};
}

check::RunOptions options_of(const RunCommand& command) {
  check::RunOptions options{
      .demands_same_bits = command.deterministic, .is_thorough = command.thorough, .finds_races = !command.no_races};
  if (command.repeat) options.runs = parse_count("--repeat", *command.repeat, 1);
  if (command.deterministic) options.runs = std::max<std::uint64_t>(options.runs, 2);
  return options;
}

}  // namespace

ExitCode execute(const RunCommand& command) {
  device::Selection selection = selection_of(command);
  check::RunOptions options = options_of(command);
  if (command.dump && !command.suite.list) make_directories(*command.dump);

  SuiteAction action{.device = selection, .dumps = command.dump.has_value()};
  action.work = [&](runner::CaseRunner& cases, const Job& job, const plan::Subject& subject, const worker::Turn& turn) {
    if (selection.means_all) selection.ordinal = static_cast<int>(turn.role.number);
    if (command.dump) options.dump_directory = formatted("{}/{}", *command.dump, job.file_name);
    return cases.run(subject, selection, options, turn);
  };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
