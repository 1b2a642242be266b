#include "check/verdict.hpp"

#include <algorithm>

#include "check/counterexample.hpp"
#include "check/explain.hpp"
#include "check/tolerance_advice.hpp"

namespace cubin::check {
namespace {

/// Whether the source is `final.y[i]`, for the buffer y itself.
bool expects_itself(const data::Source& source, std::size_t buffer) {
  const auto* const expression = std::get_if<expr::Expression>(&source);
  if (expression == nullptr || expression->root.op != expr::Op::read_final || expression->root.slot != buffer)
    return false;
  const expr::Node& index = expression->root.operands.front();
  return index.op == expr::Op::local && index.slot == expr::kFlatIndexSlot;
}

/// Whether the sizes may leave a right kernel nothing to do, as in a sum of no elements or a sort of one.
bool is_edge_case(const plan::Plan& plan) {
  const auto is_empty = [](const plan::Buffer& buffer) { return buffer.is_named && buffer.layout.count == 0; };
  const auto is_long_output = [](const plan::Buffer& buffer) { return buffer.expect && buffer.layout.count > 1; };
  return std::any_of(plan.buffers.begin(), plan.buffers.end(), is_empty) ||
         (plan.is_swept && std::none_of(plan.buffers.begin(), plan.buffers.end(), is_long_output));
}

class Judge {
 public:
  explicit Judge(case_data::CaseData& data) : data_(data), plan_(data.placement().plan), deadline_(plan_.timeout) {}

  Verdict run() {
    for (std::size_t index = 0; index < plan_.buffers.size(); ++index) check_buffer(index);
    for (std::size_t index = 0; index < plan_.assertions.size(); ++index) check_assertion(index);
    if (!verdict_.problems.empty()) verdict_.error.reset();
    warn_if_nothing_is_checked();
    return std::move(verdict_);
  }

 private:
  void check_buffer(std::size_t index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (buffer.expect || buffer.is_input()) {
      evaluating("the expect of " + buffer.layout.name, [&] {
        check_unset(index);
        check_contents(index, data_.compare(index, deadline_));
      });
    }
    check_guards(index, data_.placement().buffers[index].guards);
    // A small buffer may get only one flavour of poison, and a bug may be blind to that one, as a max is to NaN.
    constexpr std::uint64_t kEnoughForAllFlavours = 32;
    if (buffer.is_poisoned() && !buffer.is_storage() && buffer.layout.count < kEnoughForAllFlavours)
      need_executions(poison_flavours(buffer.layout.type));
    if (buffer.expect && expects_itself(*buffer.expect, index))
      warn(buffer, "{0} is compared with itself; {0}[i] is what it held before the launches");
  }

  void need_executions(unsigned count) { verdict_.executions_needed = std::max(verdict_.executions_needed, count); }

  void warn(const plan::Buffer& buffer, fmt::format_string<const std::string&> pattern) {
    verdict_.warnings.push_back({FindingKind::vacuous, formatted(pattern, buffer.layout.name), buffer.layout.name});
  }

  void check_unset(std::size_t index) {
    const data::ElementSet unset = data_.find_unset(index, deadline_);
    if (unset.count == 0) return;
    const device::UnsetOrigin origin = data_.origin_of(index, unset.first_few[0].index).value();
    verdict_.problems.push_back(explain_unset(plan_, plan_.buffers[index].layout, unset, origin));
  }

  void check_contents(std::size_t index, const data::Comparison& comparison) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (const auto loose = find_loose_tolerance(buffer.rule(), comparison))
      verdict_.warnings.push_back(explain_loose_tolerance(buffer, *loose, comparison));
    if (comparison.has(data::kInitialKnown) && !comparison.has(data::kInitialDiffers | data::kInitialFails) &&
        !plan_.expects_from_final(index))
      already_right_.push_back(buffer.layout.name);
    if (buffer.expect_where && comparison.has(data::kLeftOut) && !comparison.has(data::kSelected))
      warn(buffer, "the where of {} is true of no element");
    if (data_.placement().device == nullptr) return;

    if (comparison.has(data::kWrong)) {
      verdict_.problems.push_back(explain_mismatch(data_, index, comparison));
      deadline_ = Deadline(plan_.timeout);  // Explaining must not use up the time of the checks that follow.
    }
    if (comparison.has(data::kUnwritten)) verdict_.problems.push_back(explain_unwritten(buffer.layout, comparison));
    if (comparison.has(data::kChanged)) verdict_.problems.push_back(explain_modified(buffer, comparison.changed));
    if (comparison.has(data::kProblemFlags)) add_map(verdict_.problems.back(), buffer, comparison);
    // An element may have been given the very value that it held, and a NaN that passed may have come from poison.
    if (comparison.has(data::kUnwritten)) need_executions(2);
    if (comparison.has(data::kMatchedNan)) need_executions(poison_flavours(buffer.layout.type));
    if (comparison.has(data::kMatchedNan) && plan_.expects_from_final(index))
      warn(buffer, "the expect of {} reads results that are NaN, and NaN matched NaN");
  }

  void check_guards(std::size_t index, std::span<const case_data::Guard> guards) {
    const plan::Buffer& buffer = plan_.buffers[index];
    const numeric::ElementType type = buffer.layout.type;
    const std::uint64_t count = case_data::kGuardBytes / size_of(type);
    const numeric::Layout layout{buffer.layout.name, type, {count}, count};
    for (const case_data::Guard& guard : guards) {
      const data::ElementSet changed = data::find_changes(layout, guard.initial, guard.final);
      if (changed.count != 0) verdict_.problems.push_back(explain_overrun(plan_, buffer, guard, changed));
    }
    // A stray byte too often equals the guard under it, and a stray integer min or max may leave its guard as it was.
    const bool is_output = buffer.expect || buffer.is_mutable;
    const bool may_hide = size_of(type) == 1 ? !plan_.is_wholly(index, &plan::Buffer::is_input)
                                             : is_output && buffer.init && !is_float(type);
    if (may_hide && !guards.empty()) need_executions(2);
  }

  void check_assertion(std::size_t index) {
    const expr::Formula& formula = plan_.assertions[index].formula;
    const std::string& text = formula.text();
    evaluating(formatted("`{}`", text), [&] {
      unsigned flags = data_.evaluate_assertion(index, deadline_);
      if (data_.has_dropped_nan_in_lets(plan_.assertions[index])) flags |= data::kDroppedNan;
      if (flags == data::kDroppedNan) {
        verdict_.warnings.push_back(
            {FindingKind::vacuous,
             formatted("`{}` is true, but passed over a NaN; all(error < limit for ...) would not", text)});
      }
      if ((flags & (data::kIsFalse | data::kIsNan)) != 0) {
        const char* const value = (flags & data::kIsNan) != 0 ? "nan" : "false";
        verdict_.problems.push_back(
            {FindingKind::assertion,
             formatted("`{}` is {} ({}){}", text, value, formula.where().text(), explain_assertion(data_, index))});
      }
    });
  }

  /// Runs `work`, which evaluates the expression that `reader` names, and records what that throws.
  template <typename Work>
  void evaluating(const std::string& reader, const Work& work) {
    try {
      work();
    } catch (const expr::UnwrittenRead& read) {
      const numeric::Layout& layout = plan_.buffers[read.buffer].layout;
      if (const std::optional<device::UnsetOrigin> origin = data_.origin_of(read.buffer, read.index))
        return verdict_.problems.push_back(explain_unset_read(plan_, layout, read.index, reader, *origin));
      verdict_.problems.push_back(explain_unwritten_read(layout, read.index, reader));
      need_executions(2);
    } catch (const expr::Undecidable&) {
      return;  // Only a launch can tell.
    } catch (const expr::OutOfTime& error) {
      if (data_.placement().device == nullptr) throw;  // A dry run then takes a sample.
      if (!verdict_.error) verdict_.error = error;
    } catch (const Error& error) {
      if (!verdict_.error) verdict_.error = error;
    }
  }

  void warn_if_nothing_is_checked() {
    const auto has_expect = [](const plan::Buffer& buffer) { return buffer.expect.has_value(); };
    const auto reads_final = [](const expr::Expression& assertion) { return assertion.reads_final; };
    const auto outputs =
        static_cast<std::size_t>(std::count_if(plan_.buffers.begin(), plan_.buffers.end(), has_expect));
    if (plan_.launches.empty())
      return verdict_.warnings.push_back({FindingKind::vacuous, "the spec launches no kernel"});
    if (std::any_of(plan_.assertions.begin(), plan_.assertions.end(), reads_final)) return;
    if (outputs == 0) {
      const char* const lacking = plan_.assertions.empty() ? "no assert" : "no assert that reads `final`";
      verdict_.warnings.push_back(
          {FindingKind::vacuous, formatted("the spec checks no result: it has no expect and {}", lacking)});
    } else if (already_right_.size() == outputs && !is_edge_case(plan_)) {
      verdict_.warnings.push_back(explain_already_right(already_right_));
    }
  }

  case_data::CaseData& data_;
  const plan::Plan& plan_;
  Deadline deadline_;
  Verdict verdict_;
  std::vector<std::string> already_right_;  // The outputs that held their expected values before the launches.
};

}  // namespace

bool Verdict::finds_unwritten() const {
  return std::any_of(problems.begin(), problems.end(),
                     [](const Finding& problem) { return problem.kind == FindingKind::unwritten; });
}

Verdict judge(case_data::CaseData& data) { return Judge(data).run(); }

}  // namespace cubin::check
