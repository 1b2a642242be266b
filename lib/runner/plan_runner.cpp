#include "runner/plan_runner.hpp"

#include "data/array_file.hpp"
#include "runner/explain.hpp"
#include "runner/trial.hpp"
#include "runner/verdict.hpp"

namespace cubin::runner {
namespace {

/// The verdict of one run, and the trial that it is about: the one that failed, or else the first.
struct Judged {
  Verdict verdict;
  HostData data;
};

void record(const plan::Plan& plan, Verdict verdict, Result& result) {
  for (Finding& problem : verdict.problems) result.add_problem(std::move(problem));
  result.warnings = std::move(verdict.warnings);
  for (const std::string& doubt : plan.doubts) result.warnings.push_back({FindingKind::ambiguous, doubt});
}

/// An element is unwritten only if it kept its poison in every trial.
void agree_on_unwritten(std::vector<HostData>& trials) {
  for (std::size_t buffer = 0; buffer < trials.front().size(); ++buffer) {
    data::Flags flags = trials.front()[buffer].unwritten;
    for (const HostData& trial : trials) {
      if (trial[buffer].unwritten.empty()) flags.clear();
      for (std::size_t index = 0; index < flags.size(); ++index) flags[index] &= trial[buffer].unwritten[index];
    }
    for (HostData& trial : trials) trial[buffer].unwritten = flags;
  }
}

/// What all the trials of a case share.
struct Setting {
  const plan::Plan& plan;
  device::Device& device;
  std::optional<offload::Program> program;
  bool needs_contents;
};

HostData run_trial(const Setting& setting, unsigned number, bool needs_contents, Watchdog& watchdog, Result& so_far) {
  Trial trial(setting.plan, number, setting.device, setting.program ? &*setting.program : nullptr);
  so_far.filled_on_device = trial.is_filled_on_device();
  trial.launch_all(watchdog, so_far);
  return std::move(trial).collect(needs_contents || setting.needs_contents);
}

/// The device does not say which of the elements that it had no need to read still hold poison. Another trial's verdict
/// may turn on that, so those that it cleared are run again, unless their guards already show a problem.
std::vector<HostData> with_contents(std::vector<HostData> trials, const Setting& setting, Watchdog& watchdog,
                                    Result& so_far) {
  std::vector<HostData> whole;
  for (unsigned number = 0; number < trials.size(); ++number) {
    const bool runs_again = trials[number].is_cleared() && judge(trials[number]).problems.empty();
    whole.push_back(runs_again ? run_trial(setting, number, /*needs_contents=*/true, watchdog, so_far)
                               : std::move(trials[number]));
  }
  watchdog.take_output();
  return whole;
}

Judged run_once(const Setting& setting, Watchdog& watchdog, Result& result) {
  std::vector<HostData> trials;
  result.output.clear();  // An earlier run's would say the same again.
  trials.push_back(run_trial(setting, 0, /*needs_contents=*/false, watchdog, result));
  result.output = watchdog.take_output();
  Verdict verdict = judge(trials.front());
  if (verdict.trials_needed > 1) {
    for (unsigned number = 1; number < verdict.trials_needed; ++number) {
      trials.push_back(run_trial(setting, number, !trials.back().is_cleared(), watchdog, result));
      watchdog.take_output();
    }
    if (!trials.back().is_cleared()) trials = with_contents(std::move(trials), setting, watchdog, result);
    agree_on_unwritten(trials);
    for (HostData& trial : trials) {
      verdict = judge(trial);
      if (!verdict.problems.empty()) return {std::move(verdict), std::move(trial)};
    }
  }
  return {std::move(verdict), std::move(trials.front())};
}

/// An input is left out: it is known to be unchanged, but may hold addresses that differ from run to run.
void compare_runs(const HostData& first, Judged& later) {
  for (std::size_t index = 0; index < first.size(); ++index) {
    const plan::Buffer& buffer = first.plan().buffers[index];
    if (!buffer.is_named || (buffer.init && !buffer.expect && !buffer.is_mutable)) continue;
    const Bytes& before = first[index].final.value();
    const Bytes& now = later.data[index].final.value();
    const data::ElementSet changed = data::find_changes(buffer.layout, before, now);
    if (changed.count() != 0)
      later.verdict.problems.push_back(explain_nondeterminism(buffer.layout, before, now, changed));
  }
}

std::string dump_path(const std::string& directory, const plan::Buffer& buffer) {
  return formatted("{}/{}.npy", directory, buffer.layout.name);
}

/// A case that ends in a fault dumps nothing, and an earlier run's files must not pass for its own. And were it to
/// replace a file that it expects, a wrong kernel would pass from then on.
void clear_dump(const plan::Plan& plan, const std::string& directory) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const plan::Buffer& buffer : plan.buffers) {
    if (buffer.is_named) outputs.push_back(dump_path(directory, buffer));
    for (const std::optional<data::Source>* source : {&buffer.init, &buffer.expect}) {
      if (const auto* const file = *source ? std::get_if<InputFile>(&**source) : nullptr)
        inputs.push_back(file->path());
    }
  }
  in_context("--dump", [&] { check_outputs(outputs, inputs); });
  for (const std::string& path : outputs) std::remove(path.c_str());
}

void dump(const HostData& data, const std::string& directory) {
  make_directories(directory);
  for (std::size_t index = 0; index < data.size(); ++index) {
    const plan::Buffer& buffer = data.plan().buffers[index];
    if (!buffer.is_named) continue;
    OutputFile file(dump_path(directory, buffer));
    data::write_npy(buffer.layout, buffer.is_complex, data[index].final.value(), file);
    file.commit();
  }
}

}  // namespace

void run_plan(const plan::Plan& plan, const RunOptions& options, device::Device& device, Watchdog& watchdog,
              Result& result) {
  if (!options.dump_directory.empty()) clear_dump(plan, options.dump_directory);
  const Setting setting{plan, device, offload::make_program(plan, device.properties()),
                        /*needs_contents=*/options.demands_same_bits || !options.dump_directory.empty()};
  std::optional<HostData> first;
  for (std::uint64_t run = 1;; ++run) {
    Judged judged = run_once(setting, watchdog, result);
    std::vector<Finding>& problems = judged.verdict.problems;
    if (first && problems.empty()) compare_runs(*first, judged);
    if (problems.empty() && run < options.runs) {
      if (options.demands_same_bits && !first) first.emplace(std::move(judged.data));
      continue;
    }
    if (!problems.empty() && run > 1)
      problems.back().message += formatted("\nthis was run {} of {}; those before it passed", run, options.runs);
    result.checked_on_device = judged.data.is_cleared();
    record(plan, std::move(judged.verdict), result);
    if (!options.dump_directory.empty()) dump(judged.data, options.dump_directory);
    return;
  }
}

// Expressions may use addresses, so buffers get ones that a device might have given.
void rehearse(const plan::Plan& plan, Result& result) {
  HostData host(plan);
  device::Address next = 0x7f00'0000'0000;
  for (std::size_t index = 0; index < host.size(); ++index) {
    host[index].address = next;
    next += align_up(plan.buffers[index].layout.size_in_bytes(), kGuardBytes) + 2 * kGuardBytes;
  }
  host.prepare();
  record(plan, judge(host), result);
}

}  // namespace cubin::runner
