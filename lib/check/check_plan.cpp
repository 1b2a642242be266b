#include "check/check_plan.hpp"

#include "check/dry_run.hpp"
#include "check/explain.hpp"
#include "check/variation_runner.hpp"
#include "data/array_file.hpp"

namespace cubin::check {
namespace {

void record(const plan::Plan& plan, Verdict verdict, Result& result) {
  if (verdict.error) throw Error(*verdict.error);
  for (Finding& problem : verdict.problems) result.add_problem(std::move(problem));
  result.warnings = std::move(verdict.warnings);
  result.warnings.insert(result.warnings.end(), plan.warnings.begin(), plan.warnings.end());
}

bool is_passed_by_value(const plan::Plan& plan, std::size_t buffer) {
  for (const plan::Launch& launch : plan.launches) {
    for (const plan::Argument::Contents* contents : launch.deferred<plan::Argument::Contents>()) {
      if (contents->buffer == buffer) return true;
    }
  }
  return false;
}

/// Addresses differ from run to run, so buffers that may hold them are skipped: inputs, which are known to be
/// unchanged, and buffers that only carry an argument. Of records, only the fields count, and not the padding.
bool is_compared_between_runs(const plan::Plan& plan, std::size_t index) {
  const plan::Buffer& buffer = plan.buffers[index];
  return buffer.is_named && buffer.layout.count != 0 && !buffer.is_input() && !buffer.is_storage() &&
         (buffer.expect || !is_passed_by_value(plan, buffer.field ? buffer.field->storage : index));
}

/// What --deterministic compares with, by buffer.
using FirstResults = std::map<std::size_t, case_data::SavedResult>;

FirstResults save_results(const plan::Plan& plan, DataOwner& data) {
  FirstResults results;
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    if (is_compared_between_runs(plan, index)) results.emplace(index, data.save_result(index));
  }
  return results;
}

void compare_runs(const plan::Plan& plan, const FirstResults& first, Judged& later) {
  if (!later.verdict.is_clean()) return;
  for (const auto& [buffer, saved] : first) {
    const data::ElementSet changed = later.data->find_changes(buffer, saved);
    if (changed.count != 0)
      later.verdict.problems.push_back(explain_nondeterminism(plan.buffers[buffer].layout, changed));
  }
}

/// Says what a pass under --deterministic does not prove.
void state_limits_of_comparison(const plan::Plan& plan, const device::Properties& device, Result& result) {
  if (result.status != Status::pass) return;
  bool compares = false;
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) compares |= is_compared_between_runs(plan, index);
  if (!compares) {
    result.warnings.push_back(
        {FindingKind::vacuous, "--deterministic proves nothing: the case has no output to compare"});
  } else if (device.has_schedules) {
    result.notes.emplace_back(
        "--deterministic compared a few orders of threads on the CPU device, which does not prove that a GPU gives the "
        "same bits in every run");
  }
}

/// Makes the runs of --repeat. Returns the one that failed, or else the last.
Judged repeat(const PlanRunner& runner, const RunOptions& options, FirstResults& first, Watchdog& watchdog,
              Result& result) {
  for (std::uint64_t run = 1;; ++run) {
    Judged judged = runner.run(watchdog, result);
    compare_runs(runner.plan, first, judged);
    if (std::vector<Finding>& problems = judged.verdict.problems; !problems.empty() && run > 1)
      problems.back().message += formatted("\nthis was run {} of {}; those before it passed", run, options.runs);
    if (!judged.verdict.is_clean() || run >= options.runs) return judged;
    if (options.demands_same_bits && run == 1) first = save_results(runner.plan, *judged.data);
  }
}

/// Runs a case again after a fault or a hang in a batch, to name the launch. If it does not recur, `earlier` stands.
void trace_batch(const PlanRunner& runner, Result earlier, Watchdog& watchdog, Result& result) {
  result.seconds = earlier.seconds;
  runner.run(watchdog, result);
  result = std::move(earlier);
  result.resume_at.reset();
}

/// Records are dumped whole, and four-bit elements unpacked.
bool is_dumped(const plan::Plan& plan, const plan::Buffer& buffer) {
  if (buffer.field) return buffer.is_named && !plan.record_size(plan.buffers[buffer.field->storage]);
  return buffer.is_named && (!buffer.is_storage() || plan.record_size(buffer));
}

std::string dump_path(const std::string& directory, const plan::Buffer& buffer) {
  return formatted("{}/{}.npy", directory, buffer.layout.name);
}

/// Removes an earlier dump, which would pass for this case's if a fault left it in place. Refuses to replace a file
/// that the spec reads: a wrong kernel's results would become the expected ones.
void clear_dump(const plan::Plan& plan, const std::string& directory) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const plan::Buffer& buffer : plan.buffers) {
    if (is_dumped(plan, buffer)) outputs.push_back(dump_path(directory, buffer));
    for (const std::optional<data::Source>* source : {&buffer.init, &buffer.expect}) {
      if (const InputFile* const file = *source ? data::file_of(**source) : nullptr) inputs.push_back(file->path());
    }
  }
  in_context("--dump", [&] { check_outputs(outputs, inputs); });
  for (const std::string& path : outputs) std::remove(path.c_str());
}

void dump(const plan::Plan& plan, const case_data::HostData& data, const std::string& directory) {
  const auto column = [&](std::size_t index) {
    return data::Column{plan.buffers[index].layout, plan.buffers[index].is_complex, data.result(index)};
  };
  make_directories(directory);
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    const plan::Buffer& buffer = plan.buffers[index];
    if (!is_dumped(plan, buffer)) continue;
    OutputFile file(dump_path(directory, buffer));
    if (buffer.is_storage()) {
      std::vector<data::Column> fields;
      std::transform(buffer.fields.begin(), buffer.fields.end(), std::back_inserter(fields), column);
      data::write_npy(std::span(buffer.layout.shape).first(buffer.layout.shape.size() - 1), fields, file);
    } else {
      data::write_npy(column(index), file);
    }
    file.commit();
  }
}

}  // namespace

void run_plan(const plan::Plan& plan, const RunOptions& options, DeviceSession& session, Watchdog& watchdog,
              Result& result) {
  if (device::Monitor* const monitor = session.device().monitor()) {
    monitor->set_checks({options.finds_races && !plan.allows(FindingKind::race),
                         options.finds_races && !plan.allows(FindingKind::unset)});
  }
  const bool dumps = !options.dump_directory.empty();
  std::optional<Result> unfinished = watchdog.take_unfinished();
  const PlanRunner runner{.plan = plan,
                          .session = session,
                          .dumps = dumps,
                          .compares_runs = options.demands_same_bits,
                          .keeps_modules = options.is_thorough,
                          .batches_launches = !unfinished && !options.is_thorough};
  FirstResults first;
  VariationRunner variations{runner, watchdog, result, options.is_thorough};
  variations.inspect = [&](const Variation& variation, Judged& judged) {
    if (variation.order != 0) compare_runs(plan, first, judged);
    if (dumps && !judged.verdict.is_clean()) dump(plan, results_of(*judged.data), options.dump_directory);
  };
  if (unfinished && unfinished->resume_at == kResumeWithoutBatches)
    return trace_batch(runner, std::move(*unfinished), watchdog, result);
  if (unfinished) {
    result = std::move(*unfinished);
    return variations.resume();
  }

  if (dumps) clear_dump(plan, options.dump_directory);
  Judged judged;
  try {
    judged = repeat(runner, options, first, watchdog, result);
  } catch (const FaultInBatch& fault) {
    result.resume_at = kResumeWithoutBatches;
    return result.add_error(fault);
  }
  result.checked_on_device = judged.verdict.host_reason.empty();
  record(plan, std::move(judged.verdict), result);
  if (dumps) dump(plan, results_of(*judged.data), options.dump_directory);
  judged.data.reset();
  if (options.is_thorough || options.demands_same_bits) variations.run(judged.modules);
  if (options.demands_same_bits) state_limits_of_comparison(plan, session.device().properties(), result);
}

void dry_run(const plan::Plan& plan, Result& result) {
  const auto note = [&](const std::string& text) {  // The case may be checked for several architectures.
    if (std::ranges::count(result.notes, text) == 0) result.notes.push_back(text);
  };
  std::ranges::for_each(plan.notes, note);
  std::optional<Verdict> verdict = judge_without_launching(plan);
  if (!verdict) {
    verdict = judge_a_sample(plan);
    note("the case is large, so only a sample of its elements was evaluated");
  }
  record(plan, std::move(*verdict), result);
}

}  // namespace cubin::check
