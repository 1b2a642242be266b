#include "check/check_plan.hpp"

#include "check/execution.hpp"
#include "check/explain.hpp"
#include "data/array_file.hpp"

namespace cubin::check {
namespace {

constexpr const char* kResultsNeeded = "the results are dumped, or compared between runs";

struct Judged {
  std::unique_ptr<DataOwner> data;  ///< Null once nothing can need it.
  Verdict verdict;
};

void record(const plan::Plan& plan, Verdict verdict, Result& result) {
  if (verdict.error) throw Error(*verdict.error);
  for (Finding& problem : verdict.problems) result.add_problem(std::move(problem));
  result.warnings = std::move(verdict.warnings);
  result.warnings.insert(result.warnings.end(), plan.warnings.begin(), plan.warnings.end());
}

/// One run of a plan: as many executions as it takes to rule out that poison decided the outcome.
struct PlanRun {
  const plan::Plan& plan;
  DeviceSession& session;
  const std::optional<device_data::Program>& program;
  bool needs_results;  ///< On the host, to dump them or to compare runs.
  std::vector<Judged> executions{};

  /// Returns the first execution that failed, or else the first.
  Judged run(Watchdog& watchdog, Result& result) {
    result.output.clear();
    execute(watchdog, result);
    const unsigned count = executions.front().verdict.executions_needed;
    if (count == 1 || executions.front().verdict.error) return std::move(executions.front());

    UnwrittenMasks masks;
    for (unsigned number = 0; number < count; ++number) {
      if (number != 0) execute(watchdog, result);
      Judged& latest = executions.back();
      latest.data->narrow(masks);
      if (!latest.verdict.finds_unwritten() && !needs_results) latest.data.reset();  // Its verdict cannot change.
    }
    for (Judged& judged : executions) {
      if (judged.verdict.finds_unwritten()) judged.verdict = judged.data->judge(masks);
      if (!judged.verdict.is_clean()) return std::move(judged);
    }
    return std::move(executions.front());
  }

  void execute(Watchdog& watchdog, Result& result) {
    Execution execution = prepare();
    result.filled_on_device = execution.data().host_reason().empty();
    std::unique_ptr<DataOwner> data = std::move(execution).run(watchdog, result);
    std::string output = watchdog.take_output();
    if (executions.empty()) result.output = std::move(output);  // Later executions print the same again.
    if (needs_results) data->move_to_host(kResultsNeeded);
    Verdict verdict = data->judge();
    executions.push_back({std::move(data), std::move(verdict)});
  }

  /// If the device has no room, earlier executions move their data to the host.
  Execution prepare() {
    const auto number = static_cast<unsigned>(executions.size());
    try {
      return {plan, number, session, program};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported || executions.empty()) throw;
    }
    for (const Judged& earlier : executions) {
      if (earlier.data) earlier.data->move_to_host("the device has no room for another execution");
    }
    return {plan, number, session, program};
  }
};

bool is_passed_by_value(const plan::Plan& plan, std::size_t buffer) {
  for (const plan::Launch& launch : plan.launches) {
    for (const plan::Argument::Contents* contents : launch.deferred<plan::Argument::Contents>()) {
      if (contents->buffer == buffer) return true;
    }
  }
  return false;
}

/// Addresses differ from run to run, so buffers that may hold them are skipped: inputs, which are known to be
/// unchanged, and buffers that only carry an argument.
void compare_runs(const plan::Plan& plan, DataOwner& first, Judged& later) {
  const case_data::HostData& before = first.move_to_host(kResultsNeeded);
  const case_data::HostData& after = later.data->move_to_host(kResultsNeeded);
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    const plan::Buffer& buffer = plan.buffers[index];
    if (!buffer.is_named || buffer.is_input() || (!buffer.expect && is_passed_by_value(plan, index))) continue;
    const data::ElementSet changed = data::find_changes(buffer.layout, before.result(index), after.result(index));
    if (changed.count != 0) later.verdict.problems.push_back(explain_nondeterminism(buffer.layout, changed));
  }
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
    if (buffer.is_named) outputs.push_back(dump_path(directory, buffer));
    for (const std::optional<data::Source>* source : {&buffer.init, &buffer.expect}) {
      if (const auto* const file = *source ? std::get_if<InputFile>(&**source) : nullptr)
        inputs.push_back(file->path());
    }
  }
  in_context("--dump", [&] { check_outputs(outputs, inputs); });
  for (const std::string& path : outputs) std::remove(path.c_str());
}

void dump(const plan::Plan& plan, const case_data::HostData& data, const std::string& directory) {
  make_directories(directory);
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    const plan::Buffer& buffer = plan.buffers[index];
    if (!buffer.is_named) continue;
    OutputFile file(dump_path(directory, buffer));
    data::write_npy(buffer.layout, buffer.is_complex, data.result(index), file);
    file.commit();
  }
}

}  // namespace

void run_plan(const plan::Plan& plan, const RunOptions& options, DeviceSession& session, Watchdog& watchdog,
              Result& result) {
  if (!options.dump_directory.empty()) clear_dump(plan, options.dump_directory);
  const std::optional<device_data::Program> program = device_data::make_program(plan, session.data_kernels());
  const bool needs_results = options.demands_same_bits || !options.dump_directory.empty();
  std::unique_ptr<DataOwner> first;
  for (std::uint64_t run = 1;; ++run) {
    Judged judged = PlanRun{plan, session, program, needs_results}.run(watchdog, result);
    if (first && judged.verdict.is_clean()) compare_runs(plan, *first, judged);
    if (judged.verdict.is_clean() && run < options.runs) {
      if (options.demands_same_bits && !first) first = std::move(judged.data);
      continue;
    }
    if (std::vector<Finding>& problems = judged.verdict.problems; !problems.empty() && run > 1)
      problems.back().message += formatted("\nthis was run {} of {}; those before it passed", run, options.runs);
    result.checked_on_device = judged.verdict.host_reason.empty();
    record(plan, std::move(judged.verdict), result);
    if (!options.dump_directory.empty()) dump(plan, judged.data->move_to_host(kResultsNeeded), options.dump_directory);
    return;
  }
}

// Expressions may use addresses, so buffers get ones that a device might have given.
void dry_run(const plan::Plan& plan, Result& result) {
  case_data::Placement placement{plan};
  device::Address next = 0x7f00'0000'0000;
  for (const plan::Buffer& buffer : plan.buffers) {
    placement.buffers.push_back({next});
    next += align_up(buffer.layout.size_in_bytes(), case_data::kGuardBytes) + 2 * case_data::kGuardBytes;
  }
  case_data::HostData data(placement);
  check_computed_arguments(placement);
  record(plan, judge(data), result);
}

}  // namespace cubin::check
