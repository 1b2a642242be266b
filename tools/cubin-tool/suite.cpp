#include "suite.hpp"

#include "parallelism.hpp"
#include "report/tally.hpp"
#include "suite_reports.hpp"
#include "worker/supervisor.hpp"

namespace cubin::tool {
namespace {

void apply_strictness(const SuiteOptions& options, Result& result) {
  if (options.strict && result.status == Status::pass) {
    for (Finding& warning : std::exchange(result.warnings, {})) result.add_problem(std::move(warning));
  }
  if (options.no_skips && result.status == Status::skip) {
    result.add_problem({FindingKind::skipped, std::exchange(result.skip_reason, "")});
  }
}

ExitCode exit_code_for(const report::Tally& tally) {
  if (tally.count(Status::invalid) != 0) return ExitCode::invalid;
  if (tally.count(Status::fail) != 0) return ExitCode::check_failed;
  if (tally.count(Status::unsupported) != 0) return ExitCode::unsupported;
  return tally.count(Status::pass) == 0 && tally.count(Status::skip) != 0 ? ExitCode::all_skipped : ExitCode::success;
}

ExitCode list_cases(const std::vector<Job>& jobs) {
  std::string names;
  for (const Job& job : jobs) {
    if (job.error) throw Error(*job.error);
    names += report::printable_name(job.chosen.name) + "\n";
  }
  report::Terminal(stdout).write(names);
  return ExitCode::success;
}

/// Says which workers there are, and prepares the runner that each of them inherits.
worker::Supervision plan_workers(const SuiteOptions& options, const SuiteAction& action, const std::vector<Job>& jobs,
                                 runner::CaseRunner& cases) {
  constexpr double kSecondsBeforeHelpers = 0.005;
  worker::Supervision supervision{jobs.size()};
  const std::optional<device::Selection>& device = action.device;
  if (device && device->means_all) supervision.device_count = std::max(1U, device::count_gpus(device->kind));
  if (action.is_timed) return supervision;
  const Parallelism parallelism = choose_parallelism(options.workers, jobs.size());
  if (parallelism.workers == 1) return supervision;

  supervision.is_on_gpu = device && (device->is_gpu() || (device->is_auto() && device::installed_gpu_kind()));
  // A worker that feeds a GPU must not wait for a core.
  const unsigned workers =
      supervision.is_on_gpu ? std::min(parallelism.workers, parallelism.cores) : parallelism.workers;
  if (workers <= supervision.device_count || (supervision.is_on_gpu && !has_source(jobs))) return supervision;
  supervision.helper_count = workers - supervision.device_count;
  if (!options.workers) supervision.seconds_before_helpers = kSecondsBeforeHelpers;
  cases.share_machine(parallelism.bytes_each);
  if (device) {
    supervision.keeps_order = [&jobs, specs = specs_that_keep_order(jobs, action.dumps)](std::size_t index) {
      return specs.contains(jobs[index].spec.get());
    };
  }
  return supervision;
}

}  // namespace

ExitCode run_suite(const SuiteOptions& options, const SuiteAction& action) {
  const std::vector<Job> jobs = collect_jobs(options);
  if (options.list) return list_cases(jobs);
  if (action.prepare) action.prepare(jobs);
  std::map<const spec::Spec*, std::vector<const spec::Case*>> siblings;
  for (const Job& job : jobs) siblings[job.spec.get()].push_back(&job.chosen);
  runner::CaseRunner cases;
  worker::Supervision supervision = plan_workers(options, action, jobs, cases);
  SuiteReports reports(options, action, jobs);
  report::Tally tally;
  report::Rankings rankings(action.tuned_names);

  supervision.work = [&](const worker::Turn& turn) {
    const Job& job = jobs[turn.index];
    if (!job.error) return action.work(cases, job, {*job.spec, job.chosen, siblings.at(job.spec.get())}, turn);
    Result result;
    result.add_error(*job.error);
    return result;
  };
  supervision.on_wait = [&](std::size_t index) { reports.show_running(index, jobs[index].chosen.name); };
  supervision.on_result = [&](std::size_t index, Result result) {
    result.name = jobs[index].chosen.name;
    result.spec = jobs[index].path;
    if (action.baseline != nullptr) action.baseline->judge(result);
    apply_strictness(options, result);
    tally.add(result.status);
    rankings.add(jobs[index].chosen.settings, result);
    reports.add(result);
  };

  const Interruption interruption;
  try {
    worker::supervise(supervision, interruption);
  } catch (const Error&) {
    // A worker could not be started, but what has finished is still worth having.
    reports.finish(/*may_replace_baseline=*/false);
    throw;
  }
  if (!rankings.all().empty()) reports.add_rankings(rankings.all());
  const ExitCode code = exit_code_for(tally);
  reports.finish(code == ExitCode::success && (action.baseline == nullptr || action.baseline->is_covered()));
  return code;
}

}  // namespace cubin::tool
