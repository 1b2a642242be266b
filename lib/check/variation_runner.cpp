#include "check/variation_runner.hpp"

#include "check/explain.hpp"
#include "numeric/random.hpp"

namespace cubin::check {
namespace {

using Counts = Variation::Counts;

/// Lets a variation decide what the case's result is if a kernel hangs.
class VariationWatchdog final : public Watchdog {
 public:
  VariationWatchdog(Watchdog& watchdog, std::function<Result(const Finding& timeout)> if_hung)
      : watchdog_(watchdog), if_hung_(std::move(if_hung)) {}

  void arm(double seconds, const Result& if_expired) override {
    watchdog_.arm(seconds, if_hung_(if_expired.problems.back()));
  }
  void disarm() override { watchdog_.disarm(); }
  std::string take_output() override { return watchdog_.take_output(); }

 private:
  Watchdog& watchdog_;
  std::function<Result(const Finding&)> if_hung_;
};

bool is_seeded(const Variation& variation) { return variation.order > 1; }

std::uint64_t schedule_of(const Variation& variation, std::uint64_t seed) {
  if (!is_seeded(variation)) return variation.order;
  return std::uint64_t{numeric::philox({{variation.order}}, seed).words[0]} + 2;
}

/// By buffer. Pinned memory lies where the host puts it.
GuardPageMap guard_pages_of(const Variation& variation, const plan::Plan& plan, bool are_mapped = false) {
  GuardPageMap pages;
  for (std::size_t index = 0; variation.guard_pages && index < plan.buffers.size(); ++index) {
    const plan::Buffer& buffer = plan.buffers[index];
    if (buffer.has_room_for_guards() && buffer.memory == device::MemoryKind::device)
      pages[index] = {*variation.guard_pages, are_mapped};
  }
  return pages;
}

std::vector<Finding> problems_of(const Error& error) {
  Result result;
  result.add_error(error);
  return result.problems;
}

Finding explain_stray_access(const plan::Plan& plan, const plan::Buffer& buffer, device::Side side) {
  const numeric::Layout& layout = buffer.layout;
  const bool is_at_end = side == device::Side::end;
  return {FindingKind::overrun,
          formatted("the fault is a read or a write {} of {}, which has {}, or far {}",
                    is_at_end ? "past the end" : "before the start", layout.name, describe_size(plan, buffer),
                    is_at_end ? "before its start" : "past its end"),
          layout.name};
}

}  // namespace

void VariationRunner::run(const ModuleState& left) { run_from(0, left); }

void VariationRunner::resume() {
  const std::size_t index = std::exchange(result.resume_at, std::nullopt).value();
  if (result.problems.empty()) return run_from(index, {});
  trace(kVariations.at(index));
}

void VariationRunner::run_from(std::size_t first, const ModuleState& left) {
  for (std::size_t index = first; index < kVariations.size() && result.problems.empty() && !result.resume_at; ++index) {
    if (applies(kVariations.at(index))) attempt(index, left);
  }
}

bool VariationRunner::applies(const Variation& variation) const {
  const plan::Plan& plan = runner.plan;
  const device::Properties& device = runner.session.device().properties();
  if (plan.launches.empty() || (!is_thorough && variation.order == 0)) return false;
  if (variation.devices == (device.has_schedules ? Variation::Devices::gpus : Variation::Devices::cpu)) return false;
  if (variation.guard_pages) return !device.checks_bounds && !guard_pages_of(variation, plan).empty();
  const auto has_variables = [](const auto& code) { return code->has_variables; };
  return !variation.keeps_variables || std::any_of(plan.code.begin(), plan.code.end(), has_variables);
}

void VariationRunner::attempt(std::size_t index, const ModuleState& left) {
  const Variation& variation = kVariations.at(index);
  const bool always_counts = variation.counts == Counts::always;
  const Setup setup{schedule_of(variation, runner.plan.seed), guard_pages_of(variation, runner.plan),
                    variation.keeps_variables ? left : ModuleState()};
  VariationWatchdog guard(watchdog, [&](const Finding& timeout) {
    Result if_hung = result;
    report(variation, {timeout}, always_counts, if_hung);
    if (!always_counts) if_hung.resume_at = index + 1;
    return if_hung;
  });
  try {
    report(variation, find_problems(variation, setup, guard), always_counts, result);
  } catch (const Error& error) {
    watchdog.disarm();
    const bool is_fault = error.kind() == ErrorKind::fault;
    const bool is_stray = is_fault && variation.guard_pages && runner.session.device().has_met_illegal_address();
    const bool counts = is_stray || (always_counts && error.kind() != ErrorKind::unsupported);
    report(variation, problems_of(error), counts, result);
    if (std::string output = watchdog.take_output(); counts) result.output = std::move(output);
    if (is_stray) result.resume_at = index;
    if (is_fault && !counts) result.resume_at = index + 1;
  }
}

std::vector<Finding> VariationRunner::find_problems(const Variation& variation, const Setup& setup, Watchdog& guard) {
  Result own;
  if (variation.counts == Counts::if_illegal_address) {
    Execution(runner.plan, variation.poison, runner.session, runner.program, setup).run(guard, own);
    guard.take_output();
    return {};
  }
  Judged judged = runner.run_again(variation.poison, setup, guard, own);
  if (judged.verdict.error) throw Error(*judged.verdict.error);
  if (variation.counts == Counts::always) {
    inspect(variation, judged);
    add_new_warnings(variation, judged.data->launch_warnings);
    if (!judged.verdict.is_clean()) result.output = std::move(own.output);
  }
  return std::move(judged.verdict.problems);
}

void VariationRunner::add_new_warnings(const Variation& variation, const std::vector<Finding>& warnings) {
  for (Finding warning : warnings) {
    const auto is_same_kind = [&](const Finding& other) { return other.kind == warning.kind; };
    if (std::any_of(result.warnings.begin(), result.warnings.end(), is_same_kind)) continue;
    mark_found(variation, warning, result);
    result.warnings.push_back(std::move(warning));
  }
}

void VariationRunner::mark_found(const Variation& variation, Finding& finding, Result& into) const {
  if (is_seeded(variation)) into.seed = runner.plan.seed;
  finding.message += formatted("\n{} found this with {}", option(), variation.description);
}

void VariationRunner::report(const Variation& variation, std::vector<Finding> problems, bool counts,
                             Result& into) const {
  if (problems.empty()) return;
  const Finding& first = problems.front();
  if (counts) {
    mark_found(variation, problems.back(), into);
    for (Finding& problem : problems) into.add_problem(std::move(problem));
  } else if (variation.counts == Counts::as_stateful && first.kind != FindingKind::unsupported) {
    into.warnings.push_back({FindingKind::stateful,
                             formatted("only the first run passes: {} ran the case again with {}\n{}: {}", option(),
                                       variation.description, name_of(first.kind), first.message),
                             first.buffer, first.count});
  } else {
    const bool may_be_alignment = first.kind != FindingKind::unsupported;
    into.notes.push_back(formatted("{} could not run the case with {}{}: {}", option(), variation.description,
                                   may_be_alignment ? ", which aligns them to only 16 bytes" : "", first.message));
  }
}

// The driver does not say which address was illegal. So the case runs with every guard page mapped, which must not
// fault, and then with those of one buffer after another unmapped. Only the last of these runs spoils the process.
void VariationRunner::trace(const Variation& variation) {
  VariationWatchdog guard(watchdog, [&](const Finding& /*timeout*/) { return result; });
  const GuardPageMap all_mapped = guard_pages_of(variation, runner.plan, /*are_mapped=*/true);
  std::optional<std::size_t> suspect;
  const auto execute = [&] {
    Setup setup{.guard_pages = all_mapped};
    if (suspect) setup.guard_pages[*suspect].are_mapped = false;
    Execution(runner.plan, variation.poison, runner.session, runner.program, setup).run(guard, {});
  };
  try {
    execute();
    for (const auto& entry : all_mapped) {
      suspect = entry.first;
      execute();
    }
    suspect.reset();
  } catch (const Error&) {
    watchdog.disarm();
    if (!runner.session.device().has_met_illegal_address()) suspect.reset();
  }
  watchdog.take_output();
  if (suspect) {
    result.add_problem(explain_stray_access(runner.plan, runner.plan.buffers[*suspect], variation.guard_pages.value()));
  } else {
    result.problems.back().message += "\nit could not be traced to a buffer";
  }
}

}  // namespace cubin::check
