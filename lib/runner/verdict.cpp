#include "runner/verdict.hpp"

#include <algorithm>

#include "runner/explain.hpp"

namespace cubin::runner {
namespace {

/// Whether the source is `final.y[i]`, for the buffer y itself.
bool expects_itself(const data::Source& source, std::size_t buffer) {
  const auto* const expression = std::get_if<expr::Expression>(&source);
  if (expression == nullptr || expression->root.op != expr::Op::read_final || expression->root.slot != buffer)
    return false;
  const expr::Node& index = expression->root.operands.front();
  return index.op == expr::Op::local && index.slot == expr::kFlatIndexSlot;
}

class Judge {
 public:
  explicit Judge(const HostData& host) : host_(host), plan_(host.plan()), deadline_(plan_.timeout) {}

  Verdict run() {
    for (std::size_t index = 0; index < host_.size(); ++index) check_buffer(index);
    for (const expr::Expression& assertion : plan_.assertions) check_assertion(assertion);
    // A wrong kernel can break an expression, such as x[final.indexes[i]]. So the spec gets the blame only if the
    // kernel has none.
    if (evaluation_error_ && verdict_.problems.empty()) throw Error(*evaluation_error_);
    warn_if_nothing_is_checked();
    return std::move(verdict_);
  }

 private:
  void check_contents(std::size_t index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    const HostBuffer& host = host_[index];
    if (host.expectation) {
      check_expectation(buffer, host, *host.expectation);
    } else if (buffer.expect) {
      evaluating("the expect of " + buffer.layout.name, [&] {
        const data::Expectation expectation = host_.expectation_of(index, deadline_);
        if (host.final) check_expectation(buffer, host, expectation);
      });
    } else if (buffer.init && !buffer.is_mutable) {
      check_untouched(buffer, host, nullptr);
    }
  }

  void check_buffer(std::size_t index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    const HostBuffer& host = host_[index];
    if (!host_.is_cleared()) check_contents(index);
    if (host.final || host_.is_cleared()) check_guards(buffer, host);
    // So few elements may all have a flavour that the kernel's bug is blind to, as a max is to NaN.
    constexpr std::uint64_t kEnoughForAllFlavours = 32;
    if (buffer.is_poisoned() && buffer.layout.count < kEnoughForAllFlavours)
      need_trials(poison_flavours(buffer.layout.type));
    if (buffer.expect && expects_itself(*buffer.expect, index))
      warn(buffer, "{0} is compared with itself; {0}[i] is what it held before the launches");
  }

  void need_trials(unsigned count) { verdict_.trials_needed = std::max(verdict_.trials_needed, count); }

  void warn(const plan::Buffer& buffer, fmt::format_string<const std::string&> pattern) {
    verdict_.warnings.push_back({FindingKind::vacuous, formatted(pattern, buffer.layout.name), buffer.layout.name});
  }

  void check_expectation(const plan::Buffer& buffer, const HostBuffer& host, const data::Expectation& expectation) {
    if (passes_only_by_tolerance(buffer.layout, expectation, {})) {
      verdict_.warnings.push_back(explain_loose_tolerance(buffer, "all zeros"));
    } else if (!buffer.is_poisoned() && host.initial &&
               passes_only_by_tolerance(buffer.layout, expectation, *host.initial)) {
      verdict_.warnings.push_back(explain_loose_tolerance(buffer, "its initial contents"));
    }
    const std::optional<data::Flags>& selected = expectation.selected;
    if (selected && !selected->empty() && std::find(selected->begin(), selected->end(), 1) == selected->end()) {
      warn(buffer, "the where of {} is true of no element");
    }
    if (!host.final) return;

    const data::Comparison comparison = compare(buffer.layout, expectation, *host.final, host.unwritten);
    if (comparison.wrong.count() != 0)
      verdict_.problems.push_back(explain_mismatch(buffer, host, expectation, comparison));
    if (comparison.unwritten.count() != 0) verdict_.problems.push_back(explain_unwritten(buffer.layout, comparison));
    // An element may have been given the very value that it held, and a NaN that passed may have come from poison.
    if (comparison.unwritten.count() != 0) need_trials(2);
    if (comparison.matched_nan) need_trials(poison_flavours(buffer.layout.type));
    if (comparison.matched_nan && !host.expectation)
      warn(buffer, "the expect of {} reads results that are NaN, and NaN matched NaN");
    if (selected) check_untouched(buffer, host, &*selected);
  }

  void check_untouched(const plan::Buffer& buffer, const HostBuffer& host, const data::Flags* exempt) {
    if (!host.initial || !host.final) return;
    const data::ElementSet changed = data::find_changes(buffer.layout, *host.initial, *host.final, exempt);
    if (changed.count() != 0) verdict_.problems.push_back(explain_modified(buffer, host, changed));
  }

  void check_guards(const plan::Buffer& buffer, const HostBuffer& host) {
    const numeric::ElementType type = buffer.layout.type;
    const std::uint64_t count = kGuardBytes / size_of(type);
    const numeric::Layout layout{buffer.layout.name, type, {count}, count};
    for (const Guard& guard : host.guards) {
      const data::ElementSet changed = data::find_changes(layout, guard.initial, guard.final);
      if (changed.count() != 0) verdict_.problems.push_back(explain_overrun(buffer.layout, guard, changed));
    }
    // A stray byte too often equals the guard under it, and a stray integer min or max may leave its guard as it was.
    const bool is_output = buffer.expect || buffer.is_mutable;
    const bool may_hide = size_of(type) == 1 ? is_output || !buffer.init : is_output && buffer.init && !is_float(type);
    if (may_hide && !host.guards.empty()) need_trials(2);
  }

  void check_assertion(const expr::Expression& assertion) {
    const std::string& text = assertion.formula.text();
    evaluating(formatted("`{}`", text), [&] {
      const std::vector<expr::BufferView> views = host_.views();
      expr::Evaluator evaluator(assertion, views, deadline_);
      const std::optional<numeric::Number> value = evaluator.value_at();
      if (evaluator.has_dropped_nan()) {
        verdict_.warnings.push_back(
            {FindingKind::vacuous, formatted("in `{}`, min or max passed over a NaN; all(...) would not", text)});
      }
      if (value && (!expr::is_true(*value) || numeric::is_nan(numeric::to_double(*value)))) {
        verdict_.problems.push_back(
            {FindingKind::assertion, formatted("`{}` is {} ({})", text, expr::is_true(*value) ? "nan" : "false",
                                               assertion.formula.where().text())});
      }
    });
  }

  template <typename Work>
  void evaluating(const std::string& reader, const Work& work) {
    try {
      work();
    } catch (const expr::UnwrittenRead& read) {
      verdict_.problems.push_back(explain_unwritten_read(plan_.buffers[read.buffer].layout, read.index, reader));
      need_trials(2);
    } catch (const expr::Undecidable&) {
      return;  // Only a launch can tell.
    } catch (const Error& error) {
      if (!evaluation_error_) evaluation_error_ = error;
    }
  }

  void warn_if_nothing_is_checked() {
    const auto has_expect = [](const plan::Buffer& buffer) { return buffer.expect.has_value(); };
    if (plan_.launches.empty()) {
      verdict_.warnings.push_back({FindingKind::vacuous, "the spec launches no kernel"});
    } else if (plan_.assertions.empty() && std::none_of(plan_.buffers.begin(), plan_.buffers.end(), has_expect)) {
      verdict_.warnings.push_back({FindingKind::vacuous, "the spec checks no result: it has no expect and no assert"});
    }
  }

  const HostData& host_;
  const plan::Plan& plan_;
  Deadline deadline_;
  Verdict verdict_;
  std::optional<Error> evaluation_error_;
};

}  // namespace

Verdict judge(const HostData& host) { return Judge(host).run(); }

}  // namespace cubin::runner
