#include "suite.hpp"

#include <filesystem>

#include "image/host_file.hpp"
#include "jobs.hpp"
#include "report/console_reporter.hpp"
#include "report/json_reporter.hpp"
#include "runner/supervisor.hpp"
#include "spec/read_spec.hpp"

namespace cubin::tool {
namespace {

using runner::Result;
using runner::Status;

/// The options that can change a case's result.
std::vector<std::string> repeat_command(const SuiteOptions& options, const SuiteAction& action) {
  std::vector<std::string> words{options.program};
  words.insert(words.end(), action.command.begin(), action.command.end());
  for (const std::string& setting : options.settings) words.insert(words.end(), {"--set", setting});
  if (options.seed) words.insert(words.end(), {"--seed", *options.seed});
  if (options.timeout) words.insert(words.end(), {"--timeout", *options.timeout});
  if (options.module) words.insert(words.end(), {"--module", *options.module});
  if (options.strict) words.emplace_back("--strict");
  if (options.no_skips) words.emplace_back("--no-skips");
  return words;
}

/// `--json a.json b.json` is an easy slip for one who takes --json for a flag.
void check_report_path(const std::string& path) {
  if (path.empty()) refuse("--json: the path is empty");
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return;
  const InputFile file(path);
  const spec::FileContents contents = spec::classify(file);
  const bool is_unfinished_spec =
      contents == spec::FileContents::not_json && file.text().find("\"launches\"") != std::string_view::npos;
  if (contents == spec::FileContents::spec || is_unfinished_spec || image::is_gpu_code(file.bytes()) ||
      image::is_host_file(file.bytes())) {
    refuse("--json {}: this is a spec or a module, and the report would overwrite it", path);
  }
}

std::vector<std::unique_ptr<report::Reporter>> make_reporters(const SuiteOptions& options, const SuiteAction& action) {
  std::vector<std::unique_ptr<report::Reporter>> reporters;
  const bool stdout_is_taken = options.json == "-" || options.json == "/dev/stdout";
  reporters.push_back(std::make_unique<report::ConsoleReporter>(report::ConsoleReporter::Options{
      stdout_is_taken ? stderr : stdout, action.launches, repeat_command(options, action)}));
  if (options.json) reporters.push_back(std::make_unique<report::JsonReporter>(*options.json));
  return reporters;
}

void apply_strictness(const SuiteOptions& options, Result& result) {
  if (options.strict && result.status == Status::pass) {
    for (runner::Finding& warning : std::exchange(result.warnings, {})) result.add_problem(std::move(warning));
  }
  if (options.no_skips && result.status == Status::skip) {
    result.add_problem({runner::FindingKind::skipped, std::exchange(result.skip_reason, "")});
  }
}

ExitCode exit_code_for(const report::Tally& tally) {
  if (tally.count(Status::invalid) != 0) return ExitCode::invalid;
  if (tally.count(Status::fail) != 0) return ExitCode::check_failed;
  if (tally.count(Status::unsupported) != 0) return ExitCode::unsupported;
  return tally.count(Status::pass) != 0 ? ExitCode::success : ExitCode::all_skipped;
}

ExitCode list_cases(const std::vector<Job>& jobs) {
  std::string names;
  for (const Job& job : jobs) {
    if (job.error) throw Error(*job.error);
    names += report::printable(job.chosen.name) + "\n";
  }
  report::Terminal(stdout).write(names);
  return ExitCode::success;
}

}  // namespace

ExitCode run_suite(const SuiteOptions& options, const SuiteAction& action) {
  const std::vector<Job> jobs = collect_jobs(options);
  if (options.list) return list_cases(jobs);
  if (options.json) check_report_path(*options.json);
  const auto reporters = make_reporters(options, action);
  report::Tally tally;

  const auto work = [&](std::size_t index, runner::Watchdog& watchdog) {
    const Job& job = jobs[index];
    if (!job.error) return action.work(*job.spec, job.chosen, watchdog);
    Result result;
    result.add_error(*job.error);
    return result;
  };
  runner::supervise(jobs.size(), work, [&](std::size_t index, Result result) {
    result.name = jobs[index].chosen.name;
    result.spec = jobs[index].path;
    apply_strictness(options, result);
    tally.add(result.status);
    for (const auto& reporter : reporters) reporter->add(result);
  });

  for (const auto& reporter : reporters) reporter->finish();
  return exit_code_for(tally);
}

}  // namespace cubin::tool
