#include "runner/explain.hpp"

#include <cmath>

#include "numeric/type_names.hpp"

namespace cubin::runner {
namespace {

using data::ElementSet;
using numeric::Layout;

std::string value_at(const Layout& layout, ByteView contents, std::uint64_t index) {
  return text_of(layout.type, load_element(layout.type, contents.data(), index));
}

/// "3 of 100 elements of y are wrong: the last 3". `verbs` has the singular and the plural.
std::string headline(const Layout& layout, const ElementSet& set, std::uint64_t total,
                     std::pair<std::string_view, std::string_view> verbs) {
  const std::string pattern = set.pattern();
  const std::string share = set.count() == total && total > 1 ? "all" : formatted("{} of", set.count());
  return formatted("{} {} of {} {}{}{}", share, counted(total, "element"), layout.name,
                   set.count() == 1 ? verbs.first : verbs.second, pattern.empty() ? "" : ": ", pattern);
}

/// A line for each of the set's first elements.
template <typename Describe>
std::string detail_lines(const ElementSet& set, const Describe& describe) {
  const std::string lines = joined(set.first_few(), "", [&](std::uint64_t index) { return "\n" + describe(index); });
  return set.count() > set.first_few().size() ? lines + "\n..." : lines;
}

std::string describe(const numeric::Tolerance& tolerance) {
  if (tolerance.ulps != 0) return formatted("{} ulp", tolerance.ulps);
  if (tolerance.rtol == 0 && tolerance.atol == 0) return "exact";
  return formatted("rtol {}, atol {}", tolerance.rtol, tolerance.atol);
}

/// To two digits, upwards, so that the figure which is shown does pass.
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

Finding explain_mismatch(const plan::Buffer& buffer, const HostBuffer& host, const data::Expectation& expectation,
                         const data::Comparison& comparison) {
  const Layout& layout = buffer.layout;
  const Bytes& actual = host.final.value();
  const ElementSet& wrong = comparison.wrong;
  const auto line = [&](std::uint64_t index) {
    return formatted("{} is {}, expected {}", layout.element_name(index), value_at(layout, actual, index),
                     value_at(layout, expectation.values, index));
  };
  std::string message =
      headline(layout, wrong, comparison.expected_count, {"is wrong", "are wrong"}) + detail_lines(wrong, line);
  if (wrong.count() > 1) message += "\nworst: " + line(comparison.worst_index);
  const std::uint64_t worst_bits = load_element(layout.type, actual.data(), comparison.worst_index);
  if (looks_like_poison(layout.type, worst_bits,
                        load_element(layout.type, expectation.values.data(), comparison.worst_index))) {
    message += "\nsuch values can come from poison: a read past a buffer's end, or of memory that nothing has set";
    if (buffer.is_poisoned()) message += formatted("\nif the kernel adds to {}, give it \"init\": 0", layout.name);
  } else if (is_float(layout.type) && !comparison.worst.is_hopeless && std::isfinite(comparison.needed.atol)) {
    message += "\n" + tolerance_advice(expectation.tolerance, comparison.needed);
  }
  return {FindingKind::mismatch, std::move(message), layout.name, wrong.count()};
}

Finding explain_unwritten(const Layout& layout, const data::Comparison& comparison) {
  const ElementSet& unwritten = comparison.unwritten;
  std::string message =
      headline(layout, unwritten, comparison.expected_count, {"was never written", "were never written"});
  message +=
      "\n" + joined(unwritten.first_few(), ", ", [&](std::uint64_t index) { return layout.element_name(index); });
  if (unwritten.count() > unwritten.first_few().size()) message += ", ...";
  if (unwritten.count() == comparison.expected_count)
    message += formatted("\nif the kernel adds to {}, give it \"init\": 0", layout.name);
  return {FindingKind::unwritten, std::move(message), layout.name, unwritten.count()};
}

Finding explain_unwritten_read(const Layout& layout, std::uint64_t index, std::string_view reader) {
  return {FindingKind::unwritten,
          formatted("{} reads final.{}, which was never written", reader, layout.element_name(index)), layout.name, 1};
}

Finding explain_modified(const plan::Buffer& buffer, const HostBuffer& host, const ElementSet& changed) {
  const Layout& layout = buffer.layout;
  const auto line = [&](std::uint64_t index) {
    return formatted("{} is {}, and was {}", layout.element_name(index), value_at(layout, host.final.value(), index),
                     buffer.is_poisoned() ? "poison" : value_at(layout, host.initial.value(), index));
  };
  const std::string rule =
      buffer.expect_where
          ? formatted("where `{}` is false, {} must stay untouched", buffer.expect_where->formula.text(), layout.name)
          : formatted("{} is an input; if the kernel may change it, add \"mutable\": true", layout.name);
  return {FindingKind::modified,
          formatted("{}{}\n{}", headline(layout, changed, layout.count, {"was changed", "were changed"}),
                    detail_lines(changed, line), rule),
          layout.name, changed.count()};
}

Finding explain_overrun(const Layout& layout, const Guard& guard, const ElementSet& changed) {
  const auto line = [&](std::uint64_t index) {
    return formatted("{}[{}] was set to {}", layout.name, guard.first_index + static_cast<std::int64_t>(index),
                     value_at(layout, guard.final, index));
  };
  return {FindingKind::overrun,
          formatted("{} {} written {} of {}, which has {}{}", counted(changed.count(), "element"),
                    changed.count() == 1 ? "was" : "were", guard.first_index < 0 ? "before the start" : "past the end",
                    layout.name, layout.count, detail_lines(changed, line)),
          layout.name, changed.count()};
}

Finding explain_nondeterminism(const Layout& layout, ByteView first_run, ByteView this_run, const ElementSet& changed) {
  const auto line = [&](std::uint64_t index) {
    return formatted("{} is {}, and was {}", layout.element_name(index), value_at(layout, this_run, index),
                     value_at(layout, first_run, index));
  };
  return {FindingKind::nondeterministic,
          headline(layout, changed, layout.count, {"differs from the first run", "differ from the first run"}) +
              detail_lines(changed, line),
          layout.name, changed.count()};
}

Finding explain_loose_tolerance(const plan::Buffer& buffer, std::string_view what_would_pass) {
  return {FindingKind::vacuous,
          formatted("the tolerance of {} ({}) is so loose that {} would pass", buffer.layout.name,
                    describe(buffer.tolerance), what_would_pass),
          buffer.layout.name};
}

}  // namespace cubin::runner
