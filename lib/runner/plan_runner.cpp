#include "runner/plan_runner.hpp"

#include <list>

#include "data/array_file.hpp"
#include "runner/explain.hpp"
#include "runner/trial.hpp"

namespace cubin::runner {
namespace {

struct Judged {
  std::unique_ptr<Trial> trial;
  Verdict verdict;
  bool is_by_device = false;

  void set(Verdict reached) {
    verdict = std::move(reached);
    is_by_device = trial->is_on_device();
  }
};

void record(const plan::Plan& plan, Verdict verdict, Result& result) {
  if (verdict.error) throw Error(*verdict.error);
  for (Finding& problem : verdict.problems) result.add_problem(std::move(problem));
  result.warnings = std::move(verdict.warnings);
  for (const std::string& doubt : plan.doubts) result.warnings.push_back({FindingKind::ambiguous, doubt});
}

/// What all the trials of a case share.
struct Setting {
  const plan::Plan& plan;
  Workbench& workbench;
  std::optional<device_data::Program> program;
  bool needs_contents;
};

/// If the device has no room, the earlier trials make way.
std::unique_ptr<Trial> start_trial(const Setting& setting, std::list<Judged>& earlier) {
  const auto number = static_cast<unsigned>(earlier.size());
  const auto start = [&] { return std::make_unique<Trial>(setting.plan, number, setting.workbench, setting.program); };
  try {
    return start();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported || earlier.empty()) throw;
  }
  for (Judged& judged : earlier) judged.trial->hand_over();
  return start();
}

Judged& add_trial(const Setting& setting, std::list<Judged>& trials, Watchdog& watchdog, Result& result) {
  Judged judged{start_trial(setting, trials), {}};
  result.filled_on_device = judged.trial->is_on_device();
  judged.trial->launch_all(watchdog, result);
  std::string output = watchdog.take_output();
  if (trials.empty()) result.output = std::move(output);  // The others would say the same again.
  judged.trial->collect(setting.needs_contents);
  judged.set(judged.trial->judge());
  return trials.emplace_back(std::move(judged));
}

/// Gives the first trial that failed, or else the first.
Judged run_once(const Setting& setting, Watchdog& watchdog, Result& result) {
  std::list<Judged> trials;
  result.output.clear();
  Judged& first = add_trial(setting, trials, watchdog, result);
  if (first.verdict.trials_needed == 1 || first.verdict.error) return std::move(first);

  Leftovers leftovers(setting.plan, setting.workbench.device());
  for (unsigned number = 0; number < first.verdict.trials_needed; ++number) {
    Judged& latest = number == 0 ? first : add_trial(setting, trials, watchdog, result);
    latest.trial->narrow(leftovers);
    if (!latest.verdict.finds_unwritten()) latest.trial->release();  // No other trial can change its verdict.
  }
  for (Judged& judged : trials) {
    if (judged.verdict.finds_unwritten()) judged.set(judged.trial->judge_with(leftovers));
    if (!judged.verdict.is_clean()) return std::move(judged);
  }
  return std::move(first);
}

bool is_passed_by_value(const plan::Plan& plan, std::size_t buffer) {
  for (const plan::Launch& launch : plan.launches) {
    for (const plan::Argument::Contents* contents : launch.deferred<plan::Argument::Contents>()) {
      if (contents->buffer == buffer) return true;
    }
  }
  return false;
}

/// Buffers that may hold addresses, which differ from run to run, are left out: an input, which is known to be
/// unchanged, and one that only carries an argument.
void compare_runs(const HostData& first, Judged& later) {
  for (std::size_t index = 0; index < first.size(); ++index) {
    const plan::Buffer& buffer = first.plan().buffers[index];
    if (!buffer.is_named || buffer.is_input() || (!buffer.expect && is_passed_by_value(first.plan(), index))) continue;
    const data::ElementSet changed =
        data::find_changes(buffer.layout, first[index].final.value(), later.trial->host()[index].final.value());
    if (changed.count != 0) later.verdict.problems.push_back(explain_nondeterminism(buffer.layout, changed));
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

void run_plan(const plan::Plan& plan, const RunOptions& options, Workbench& workbench, Watchdog& watchdog,
              Result& result) {
  if (!options.dump_directory.empty()) clear_dump(plan, options.dump_directory);
  const Setting setting{plan, workbench, device_data::make_program(plan, workbench.data_kernels()),
                        /*needs_contents=*/options.demands_same_bits || !options.dump_directory.empty()};
  std::unique_ptr<Trial> first;
  for (std::uint64_t run = 1;; ++run) {
    Judged judged = run_once(setting, watchdog, result);
    if (first && judged.verdict.is_clean()) compare_runs(first->host(), judged);
    if (judged.verdict.is_clean() && run < options.runs) {
      if (options.demands_same_bits && !first) first = std::move(judged.trial);
      continue;
    }
    if (std::vector<Finding>& problems = judged.verdict.problems; !problems.empty() && run > 1)
      problems.back().message += formatted("\nthis was run {} of {}; those before it passed", run, options.runs);
    result.checked_on_device = judged.is_by_device;
    record(plan, std::move(judged.verdict), result);
    if (!options.dump_directory.empty()) dump(judged.trial->host(), options.dump_directory);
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
  check_computed_arguments(host);
  record(plan, judge(host), result);
}

}  // namespace cubin::runner
