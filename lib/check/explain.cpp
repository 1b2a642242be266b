#include "check/explain.hpp"

#include <algorithm>
#include <cmath>

#include "check/tolerance_advice.hpp"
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

/// Poison is NaN or huge, and so is most of what is computed from it.
bool looks_like_poison(numeric::ElementType type, std::uint64_t bits, std::uint64_t wanted_bits) {
  if (!is_float(type)) {
    const auto magnitude = [type](std::uint64_t of) { return numeric::decode_integer(type, of).magnitude(); };
    return size_of(type) >= 4 && magnitude(bits) > top_bit(type) / 16 && magnitude(wanted_bits) < top_bit(type) / 4096;
  }
  const double got = std::fabs(decode_float(type, bits));
  const double huge = decode_float(type, largest_finite(type)) / 1024;
  const double wanted = std::fabs(decode_float(type, wanted_bits));
  return size_of(type) > 1 && std::isfinite(wanted) && !(got < huge) && !(got < 16 * wanted);
}

/// Whether the element holds its own poison, or that plus the expected value.
bool follows_poison(const Sample& sample, const numeric::Poison& poison) {
  const numeric::ElementType type = poison.type;
  const std::uint64_t before = poison.at(static_cast<std::int64_t>(sample.index));
  if (sample.got == before) return true;
  if (!is_float(type)) return sample.got == ((before + sample.other) & numeric::low_bits(width_of(type)));
  const std::uint64_t sum = encode_float(type, decode_float(type, before) + decode_float(type, sample.other));
  return is_within(difference(type, sample.got, sum), {});
}

/// Whether the kernel seems to read a poisoned buffer before it writes it. A NaN alone is weak evidence, since it may
/// have come from anywhere; but not several that are just where the poison was NaN.
bool reads_own_poison(const data::Comparison& comparison, const numeric::Poison& poison) {
  const auto samples = std::span(comparison.wrong.first_few).first(comparison.wrong.listed());
  const auto follows = [&](const Sample& sample) { return follows_poison(sample, poison); };
  const auto is_nan = [&](const Sample& sample) {
    return is_float(poison.type) && std::isnan(decode_float(poison.type, sample.got));
  };
  const bool are_scattered =
      samples.size() == ElementSet::kListed && comparison.wrong.count < comparison.selected_count;
  return std::all_of(samples.begin(), samples.end(), follows) &&
         (are_scattered || !std::all_of(samples.begin(), samples.end(), is_nan));
}

/// With advice, if the value was read from one of the spec's buffers.
std::string describe(const plan::Plan& plan, const device::UnsetOrigin& origin) {
  const auto is_origin = [&](const plan::Buffer& buffer) { return buffer.layout.name == origin.memory; };
  if (std::none_of(plan.buffers.begin(), plan.buffers.end(), is_origin)) return origin.description;
  return formatted("{0}\nif the kernel adds to {1}, give it \"init\": 0", origin.description, origin.memory);
}

/// The start of a mismatch's message, for a buffer in any order. Its wrong elements have a row, but no position.
std::string list_unmatched(const Layout& layout, const ElementSet& wrong) {
  const auto line = [&](const Sample& sample) {
    const std::string element = layout.element_name(sample.index);
    const std::string row = layout.shape.size() > 1 ? element.substr(0, element.rfind(' ')) + " :]" : layout.name;
    return formatted("{} has an extra {}, and lacks {}", row, text_of(layout.type, sample.got),
                     text_of(layout.type, sample.other));
  };
  return formatted("{} of {} {} wrong, in any order\n{}", counted(wrong.count, "element"), layout.name,
                   wrong.count == 1 ? "is" : "are", first_few(wrong, "\n", line));
}

std::string list_wrong(const Layout& layout, const data::Comparison& comparison) {
  const ElementSet& wrong = comparison.wrong;
  const auto line = [&](const Sample& sample) {
    return formatted("{} is {}, expected {}", layout.element_name(sample.index), text_of(layout.type, sample.got),
                     text_of(layout.type, sample.other));
  };
  return formatted("{}\n{}{}", headline(layout, wrong, comparison.selected_count, {"is wrong", "are wrong"}),
                   first_few(wrong, "\n", line), wrong.count > 1 ? "\nworst: " + line(comparison.worst) : "");
}

}  // namespace

void add_map(Finding& finding, const plan::Buffer& buffer, const data::Comparison& comparison) {
  const std::string map = draw(comparison.map, grid_of(buffer.layout, buffer.rule()), buffer.layout);
  if (!map.empty()) finding.message += "\n" + map;
}

Finding explain_mismatch(case_data::CaseData& data, std::size_t index, const data::Comparison& comparison) {
  const plan::Buffer& buffer = data.placement().plan.buffers[index];
  const Layout& layout = buffer.layout;
  const ElementSet& wrong = comparison.wrong;
  std::string message = buffer.is_unordered ? list_unmatched(layout, wrong) : list_wrong(layout, comparison);
  if (buffer.is_poisoned() && !buffer.is_unordered && reads_own_poison(comparison, data.placement().poison(index))) {
    message += formatted(
        "\nthese values follow the poison that {0} started with, so the kernel seems to read {0} before it writes it"
        "\nif it is meant to add to {0}, give it \"init\": 0",
        layout.name);
  } else if (looks_like_poison(layout.type, comparison.worst.got, comparison.worst.other)) {
    message += "\nsuch values can come from an overflow, an invalid operation, or poison: memory that nothing has set";
  } else if (is_float(layout.type) && !comparison.worst_difference.is_unbounded &&
             std::isfinite(comparison.needed.atol) && !comparison.has(data::kUnwritten | data::kChanged)) {
    message += "\n" + advise_on_mismatch(data, index, comparison);
  }
  return {FindingKind::mismatch, std::move(message), layout.name, wrong.count};
}

Finding explain_unwritten(const Layout& layout, const data::Comparison& comparison) {
  const ElementSet& unwritten = comparison.unwritten;
  std::string message =
      headline(layout, unwritten, comparison.selected_count, {"was never written", "were never written"});
  message += "\n" + first_few(unwritten, ", ", [&](const Sample& sample) { return layout.element_name(sample.index); });
  // Adding anything but zero would have changed the poison.
  if (unwritten.count == comparison.selected_count && !comparison.has(data::kZerosDiffer | data::kZerosFail))
    message += formatted("\nall are expected to be 0; if the kernel only adds to {}, give it \"init\": 0", layout.name);
  return {FindingKind::unwritten, std::move(message), layout.name, unwritten.count};
}

Finding explain_unwritten_read(const Layout& layout, std::uint64_t index, std::string_view reader) {
  return {FindingKind::unwritten,
          formatted("{} reads final.{}, which was never written", reader, layout.element_name(index)), layout.name, 1};
}

Finding explain_unset(const plan::Plan& plan, const Layout& layout, const ElementSet& unset,
                      const device::UnsetOrigin& origin) {
  const std::string start =
      headline(layout, unset, layout.count,
               {"depends on a value that was never written", "depend on values that were never written"});
  return {FindingKind::unset,
          formatted("{}\nfor {}, {}", start, layout.element_name(unset.first_few[0].index), describe(plan, origin)),
          layout.name, unset.count};
}

Finding explain_unset_read(const plan::Plan& plan, const Layout& layout, std::uint64_t index, std::string_view reader,
                           const device::UnsetOrigin& origin) {
  return {FindingKind::unset,
          formatted("{} reads final.{}, which depends on a value that was never written\n{}", reader,
                    layout.element_name(index), describe(plan, origin)),
          layout.name, 1};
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

std::string describe_size(const plan::Plan& plan, const plan::Buffer& buffer) {
  if (const std::optional<std::uint64_t> size = plan.record_size(buffer))
    return formatted("{} of {}", counted(buffer.layout.count / *size, "record"), counted(*size, "byte"));
  if (!buffer.is_storage()) return counted(buffer.layout.count, "element");
  return formatted("{} in {}", describe_size(plan, plan.buffers[buffer.fields.front()]),
                   counted(buffer.layout.count, "byte"));
}

Finding explain_overrun(const plan::Plan& plan, const plan::Buffer& buffer, const case_data::Guard& guard,
                        const ElementSet& changed) {
  const Layout& layout = buffer.layout;
  const bool counts_bytes = buffer.is_storage();
  const auto line = [&](const Sample& sample) {
    const std::int64_t index = guard.first_index + static_cast<std::int64_t>(sample.index);
    return formatted("{} was set to {}",
                     counts_bytes ? formatted("byte {}", index) : formatted("{}[{}]", layout.name, index),
                     text_of(layout.type, sample.got));
  };
  return {
      FindingKind::overrun,
      formatted("{} {} written {} of {}, which has {}\n{}", counted(changed.count, counts_bytes ? "byte" : "element"),
                changed.count == 1 ? "was" : "were", guard.first_index < 0 ? "before the start" : "past the end",
                layout.name, counts_bytes ? describe_size(plan, buffer) : std::to_string(layout.count),
                first_few(changed, "\n", line)),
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

Finding explain_already_right(const std::vector<std::string>& outputs) {
  return {FindingKind::vacuous,
          formatted("{} held the expected values before the launches, so a kernel that does nothing would pass\n"
                    "start from other values or, if nothing is meant to change, add \"allow\": [\"vacuous\"]",
                    joined(outputs, " and ")),
          outputs.size() == 1 ? outputs.front() : ""};
}

std::string fault_hints(const plan::Plan& plan, std::size_t last_launch, std::string_view fault) {
  // What the CPU device and the CUDA driver say of a trap.
  const bool is_trap = fault.find("trapped") != std::string_view::npos ||
                       fault.find("CUDA_ERROR_LAUNCH_FAILED") != std::string_view::npos;
  std::size_t first = last_launch;
  while (first != 0 && plan.launches[first].config.dependent) --first;
  std::string hints;
  for (const plan::Launch& launch : std::span(plan.launches).subspan(first, last_launch + 1 - first)) {
    if (!is_trap || !launch.has_grid_barrier || launch.config.cooperative) continue;
    hints += formatted("\n{} has a grid.sync(), which traps unless its launch has \"cooperative\": true ({})",
                       launch.label, launch.where.text());
  }
  return hints;
}

}  // namespace cubin::check
