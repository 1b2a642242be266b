// Counts and locates what is wrong in a buffer. The host and the device both run this code (see numeric/portable.hpp),
// so they cannot differ in what they find. Putting it into words is the runner's job.
#pragma once

#include "data/element_set.hpp"
#include "numeric/tolerance.hpp"

namespace cubin::data {

// Each of these says that something is true of at least one element.
inline constexpr unsigned kSelected = 1;
inline constexpr unsigned kLeftOut = 2;
inline constexpr unsigned kWrong = 4;
inline constexpr unsigned kUnwritten = 8;
inline constexpr unsigned kChanged = 16;  ///< Although it is left out.
inline constexpr unsigned kMatchedNan = 32;
// How a zero, and the element's initial value, stand to the expected one.
inline constexpr unsigned kZerosFail = 64;
inline constexpr unsigned kZerosDiffer = 128;
inline constexpr unsigned kInitialFails = 256;
inline constexpr unsigned kInitialDiffers = 512;

inline constexpr unsigned kProblemSigns = kWrong | kUnwritten | kChanged;

struct Element {
  std::uint64_t index = 0;
  std::uint64_t got = 0;
  std::uint64_t want = 0;
  std::uint64_t initial = 0;  ///< Unless that is poison.
  bool is_selected = false;   ///< It has an expected value. Any other must stay as it was.
  bool is_unchanged = false;
  bool is_unwritten = false;
};

/// How one buffer's elements are judged.
struct Rule {
  numeric::ElementType type{};
  numeric::Tolerance tolerance;
  bool has_initial_values = false;

  /// What is among the signs `so_far` may be left out.
  [[nodiscard]] CUBIN_PORTABLE unsigned signs_of(const Element& element, unsigned so_far) const {
    if (!element.is_selected) return element.is_unchanged ? kLeftOut : kLeftOut | kChanged;
    const std::uint64_t want = element.want;
    const auto stand_in = [&](std::uint64_t bits, unsigned fails, unsigned differs) {
      const numeric::Difference apart = difference(type, bits, want);
      return (is_within(apart, tolerance) ? 0 : fails) | (apart.ulps != 0 ? differs : 0);
    };
    unsigned signs = kSelected;  // One element that fails settles each of the next two.
    if ((so_far & kZerosFail) == 0) signs |= stand_in(0, kZerosFail, kZerosDiffer);
    if (has_initial_values && (so_far & kInitialFails) == 0)
      signs |= stand_in(element.initial, kInitialFails, kInitialDiffers);

    if (element.is_unwritten) return signs | kUnwritten;
    if (element.got != want && !is_within(difference(type, element.got, want), tolerance)) return signs | kWrong;
    const bool is_special = is_float(type) && (want & (top_bit(type) - 1)) > largest_finite(type);
    return is_special && numeric::is_nan(decode_float(type, want)) ? signs | kMatchedNan : signs;
  }
};

/// Of any part of a buffer; the parts may be merged in any order. All zeros is the empty one.
struct Survey {
  unsigned signs = 0;
  std::uint64_t selected_count = 0;  ///< This and the rest may be left empty if the signs show no problem.
  ElementSet unwritten;
  ElementSet changed;
  ElementSet wrong;

  // These describe the wrong elements.
  Sample worst;  ///< The first hopeless one, or else the first of those that are furthest off.
  numeric::Difference worst_difference;
  numeric::Tolerance needed;  ///< Each field is the least that, replacing the given one, passes all of them.

  [[nodiscard]] CUBIN_PORTABLE bool has(unsigned sign) const { return (signs & sign) != 0; }

  CUBIN_PORTABLE void add(const Rule& rule, const Axes& axes, const Element& element) {
    const unsigned own = rule.signs_of(element, signs);
    signs |= own;
    selected_count += element.is_selected ? 1 : 0;
    if ((own & kProblemSigns) == 0) return;
    const Sample sample{element.index, element.got, element.is_selected ? element.want : element.initial};
    if ((own & kWrong) != 0) weigh(rule, sample);
    ElementSet& set = (own & kWrong) != 0 ? wrong : (own & kChanged) != 0 ? changed : unwritten;
    set.add(axes, sample);
  }

  CUBIN_PORTABLE void merge(const Survey& other) {
    signs |= other.signs;
    selected_count += other.selected_count;
    if (other.wrong.count != 0) keep_if_worst(other.worst, other.worst_difference);
    need(other.needed);
    unwritten.merge(other.unwritten);
    changed.merge(other.changed);
    wrong.merge(other.wrong);
  }

 private:
  CUBIN_PORTABLE void weigh(const Rule& rule, const Sample& sample) {
    const numeric::Difference apart = difference(rule.type, sample.got, sample.other);
    keep_if_worst(sample, apart);
    if (apart.is_hopeless) return;
    const numeric::Tolerance& given = rule.tolerance;
    need({(apart.absolute - given.atol) / apart.wanted_magnitude, apart.absolute - given.rtol * apart.wanted_magnitude,
          apart.ulps});
  }

  CUBIN_PORTABLE void keep_if_worst(const Sample& sample, const numeric::Difference& apart) {
    bool is_worst = sample.index < worst.index;
    if (apart.absolute != worst_difference.absolute) is_worst = apart.absolute > worst_difference.absolute;
    if (apart.is_hopeless != worst_difference.is_hopeless) is_worst = apart.is_hopeless;
    if (apart.is_hopeless && worst_difference.is_hopeless) is_worst = sample.index < worst.index;
    if (!is_worst && wrong.count != 0) return;
    worst = sample;
    worst_difference = apart;
  }

  CUBIN_PORTABLE void need(const numeric::Tolerance& least) {
    if (least.rtol > needed.rtol) needed.rtol = least.rtol;
    if (least.atol > needed.atol) needed.atol = least.atol;
    if (least.ulps > needed.ulps) needed.ulps = least.ulps;
  }
};

// What is known of an assertion.
inline constexpr unsigned kIsFalse = 1;
inline constexpr unsigned kIsNan = 2;
inline constexpr unsigned kDroppedNan = 4;  ///< As expr::Evaluator::has_dropped_nan.

CUBIN_PORTABLE unsigned signs_of_assertion(double value, bool has_dropped_nan) {
  return (value == 0 ? kIsFalse : 0) | (numeric::is_nan(value) ? kIsNan : 0) | (has_dropped_nan ? kDroppedNan : 0);
}

}  // namespace cubin::data
