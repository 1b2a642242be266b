#include "commands.hpp"

#include "diagnostic/suggestion.hpp"
#include "report/baseline.hpp"
#include "runner/case_runner.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

device::Selection gpu_for(const BenchCommand& command) {
  device::Selection selection = device::Selection::parse(command.device);
  if (!selection.is_gpu() && !selection.is_auto())
    unsupported("bench needs a GPU: times on the CPU device say nothing about one");
  if (selection.means_all)
    refuse("bench times on one GPU, so that its figures can be compared; write {}:N", selection.kind);
  if (selection.is_auto()) selection.kind = device::installed_gpu_kind().value_or("cuda");
  return selection;
}

/// A baseline that shares no case with this run would always pass. Specs are matched by their paths as typed.
void check_overlap(const report::Baseline& baseline, const std::vector<Job>& jobs) {
  const auto is_known = [&](const Job& job) { return job.error || baseline.has_case(job.path, job.chosen.name); };
  if (jobs.empty() || std::any_of(jobs.begin(), jobs.end(), is_known)) return;
  refuse("{} has timings for none of these cases, such as {} of {}", baseline.path(), jobs.front().chosen.name,
         jobs.front().path);
}

std::set<std::string> tuned_names_of(const BenchCommand& command) {
  std::set<std::string> names;
  if (!command.best) return names;
  for (const std::string& name : split(*command.best, ',')) names.emplace(trimmed(name));
  if (names.empty() || names.contains("")) refuse("--best takes swept names, such as TX,TY, not `{}`", *command.best);
  return names;
}

void check_are_swept(const std::set<std::string>& names, const std::vector<Job>& jobs) {
  std::set<std::string> swept;
  for (const Job& job : jobs) {
    if (job.error) return;  // That spec may have them.
    for (const auto& setting : job.chosen.settings) swept.insert(setting.first);
  }
  for (const std::string& name : names) {
    if (!jobs.empty() && !swept.contains(name))
      refuse("--best: no case has a swept name `{}`{}", name, suggestion(name, {swept.begin(), swept.end()}, "names"));
  }
}

}  // namespace

ExitCode execute(const BenchCommand& command) {
  const device::Selection selection = gpu_for(command);
  const double threshold = parse_threshold(command.threshold, command.baseline.has_value());
  std::optional<report::Baseline> baseline;
  if (command.baseline) baseline.emplace(InputFile(*command.baseline), threshold);

  std::map<const spec::Spec*, spec::Spec> other_specs;
  SuiteAction action{.device = selection,
                     .is_timed = true,
                     .baseline = baseline ? &*baseline : nullptr,
                     .tuned_names = tuned_names_of(command)};
  action.prepare = [&](const std::vector<Job>& jobs) {
    check_are_swept(action.tuned_names, jobs);
    if (baseline) check_overlap(*baseline, jobs);
    for (const Job& job : jobs) {
      if (!command.against || job.error || other_specs.contains(job.spec.get())) continue;
      if (!uses_default_module(*job.spec))
        refuse("--against replaces the default module, which no launch of {} uses", job.path);
      replace_default_module(other_specs.emplace(job.spec.get(), *job.spec).first->second, *command.against,
                             "--against");
    }
  };
  action.work = [&](runner::CaseRunner& cases, const Job& job, const plan::Subject& subject, const worker::Turn& turn) {
    return cases.bench(subject, command.against ? &other_specs.at(job.spec.get()) : nullptr, selection, turn);
  };
  return run_suite(command.suite, action);
}

}  // namespace cubin::tool
