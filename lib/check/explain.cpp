#include "check/explain.hpp"

#include <cmath>

#include "data/pattern.hpp"
#include "numeric/type_names.hpp"

namespace cubin::check {
namespace {

using data::ElementSet;
using data::Sample;
using numeric::Layout;

/// "3 of 100 elements of y are wrong: the last 3". `verbs` has the singular and the plural.
std::string headline(const Layout& layout, const ElementSet& set, std::uint64_t total,
                     std::pair<std::string_view, std::string_view> verbs) {
  const std::string pattern = pattern_of(set, layout);
  const std::string share = set.count == total && total > 1 ? "all" : formatted("{} of", set.count);
  return formatted("{} {} of {} {}{}{}", share, counted(total, "element"), layout.name,
                   set.count == 1 ? verbs.first : verbs.second, pattern.empty() ? "" : ": ", pattern);
}

/// The set's first elements, and an ellipsis for any others.
template <typename Describe>
std::string first_few(const ElementSet& set, const std::string& separator, const Describe& describe) {
  const std::string text = joined(std::span(set.first_few).first(set.listed()), separator, describe);
  return set.count > set.listed() ? text + separator + "..." : text;
}

std::string change_of(const Layout& layout, const Sample& sample, bool was_poison = false) {
  return formatted("{} is {}, and was {}", layout.element_name(sample.index), text_of(layout.type, sample.got),
                   was_poison ? "poison" : text_of(layout.type, sample.other));
}

std::string describe(const numeric::Tolerance& tolerance) {
  if (tolerance.ulps != 0) return formatted("{} ulp", tolerance.ulps);
  if (tolerance.rtol == 0 && tolerance.atol == 0) return "exact";
  return formatted("rtol {}, atol {}", tolerance.rtol, tolerance.atol);
}

/// Rounds up to two digits, so that the tolerance which is shown does pass.
std::string rounded_up(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 1);
  return formatted("{:.2g}", (std::floor(value / unit) + 1) * unit);
}

std::string tolerance_advice(const numeric::Tolerance& given, const numeric::Tolerance& needed) {
  const std::string start = formatted("the tolerance is {}; it would pass with ", describe(given));
  if (given.ulps != 0) return start + formatted("{} ulp", needed.ulps);
  const bool rtol_helps = std::isfinite(needed.rtol) && needed.rtol > 0;
  return start + (rtol_helps ? formatted("rtol {} or ", rounded_up(needed.rtol)) : "") + "atol " +
         rounded_up(needed.atol);
}

/// Poison is NaN or huge, and so is most of what is computed from it.
bool looks_like_poison(numeric::ElementType type, std::uint64_t bits, std::uint64_t wanted_bits) {
  if (!is_float(type)) {
    const auto magnitude = [type](std::uint64_t of) { return numeric::decode_integer(type, of).magnitude(); };
    return size_of(type) >= 4 && magnitude(bits) > top_bit(type) / 16 && magnitude(wanted_bits) < top_bit(type) / 4096;
  }
  if (size_of(type) == 1) return false;
  return !(std::fabs(decode_float(type, bits)) < decode_float(type, largest_finite(type)) / 1024);
}

}  // namespace

Finding explain_mismatch(const plan::Buffer& buffer, const data::Comparison& comparison) {
  const Layout& layout = buffer.layout;
  const ElementSet& wrong = comparison.wrong;
  const auto line = [&](const Sample& sample) {
    return formatted("{} is {}, expected {}", layout.element_name(sample.index), text_of(layout.type, sample.got),
                     text_of(layout.type, sample.other));
  };
  std::string message =
      formatted("{}\n{}", headline(layout, wrong, comparison.selected_count, {"is wrong", "are wrong"}),
                first_few(wrong, "\n", line));
  if (wrong.count > 1) message += "\nworst: " + line(comparison.worst);
  if (looks_like_poison(layout.type, comparison.worst.got, comparison.worst.other)) {
    message += "\nsuch values can come from poison: a read past a buffer's end, or of memory that nothing has set";
    if (buffer.is_poisoned()) message += formatted("\nif the kernel adds to {}, give it \"init\": 0", layout.name);
  } else if (is_float(layout.type) && !comparison.worst_difference.is_unbounded &&
             std::isfinite(comparison.needed.atol)) {
    message += "\n" + tolerance_advice(buffer.tolerance, comparison.needed);
  }
  return {FindingKind::mismatch, std::move(message), layout.name, wrong.count};
}

Finding explain_unwritten(const Layout& layout, const data::Comparison& comparison) {
  const ElementSet& unwritten = comparison.unwritten;
  std::string message =
      headline(layout, unwritten, comparison.selected_count, {"was never written", "were never written"});
  message += "\n" + first_few(unwritten, ", ", [&](const Sample& sample) { return layout.element_name(sample.index); });
  if (unwritten.count == comparison.selected_count)
    message += formatted("\nif the kernel adds to {}, give it \"init\": 0", layout.name);
  return {FindingKind::unwritten, std::move(message), layout.name, unwritten.count};
}

Finding explain_unwritten_read(const Layout& layout, std::uint64_t index, std::string_view reader) {
  return {FindingKind::unwritten,
          formatted("{} reads final.{}, which was never written", reader, layout.element_name(index)), layout.name, 1};
}

Finding explain_modified(const plan::Buffer& buffer, const ElementSet& changed) {
  const Layout& layout = buffer.layout;
  const auto line = [&](const Sample& sample) { return change_of(layout, sample, buffer.is_poisoned()); };
  const std::string rule =
      buffer.expect_where
          ? formatted("where `{}` is false, {} must stay untouched", buffer.expect_where->formula.text(), layout.name)
          : formatted("{} is an input; if the kernel may change it, add \"mutable\": true", layout.name);
  return {FindingKind::modified,
          formatted("{}\n{}\n{}", headline(layout, changed, layout.count, {"was changed", "were changed"}),
                    first_few(changed, "\n", line), rule),
          layout.name, changed.count};
}

Finding explain_overrun(const Layout& layout, const case_data::Guard& guard, const ElementSet& changed) {
  const auto line = [&](const Sample& sample) {
    return formatted("{}[{}] was set to {}", layout.name, guard.first_index + static_cast<std::int64_t>(sample.index),
                     text_of(layout.type, sample.got));
  };
  return {FindingKind::overrun,
          formatted("{} {} written {} of {}, which has {}\n{}", counted(changed.count, "element"),
                    changed.count == 1 ? "was" : "were", guard.first_index < 0 ? "before the start" : "past the end",
                    layout.name, layout.count, first_few(changed, "\n", line)),
          layout.name, changed.count};
}

Finding explain_nondeterminism(const Layout& layout, const ElementSet& changed) {
  return {
      FindingKind::nondeterministic,
      formatted("{}\n{}",
                headline(layout, changed, layout.count, {"differs from the first run", "differ from the first run"}),
                first_few(changed, "\n", [&](const Sample& sample) { return change_of(layout, sample); })),
      layout.name, changed.count};
}

Finding explain_loose_tolerance(const plan::Buffer& buffer, std::string_view what_would_pass) {
  return {FindingKind::vacuous,
          formatted("the tolerance of {} ({}) is so loose that {} would pass", buffer.layout.name,
                    describe(buffer.tolerance), what_would_pass),
          buffer.layout.name};
}

}  // namespace cubin::check
