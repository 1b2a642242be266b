// Counts and locates what is wrong in a buffer. The host and the device both run this code (see numeric/portable.hpp),
// so they cannot differ in what they find. check/explain.cpp writes the messages.
#pragma once

#include "data/element_set.hpp"
#include "data/error_map.hpp"
#include "numeric/tolerance.hpp"

namespace cubin::data {

// A comparison's flags. Each is set if it holds for at least one element. An element is selected if it has an expected
// value; a `where` leaves the others out, and all of an input's are left out.
inline constexpr unsigned kSelected = 1;
inline constexpr unsigned kLeftOut = 2;
inline constexpr unsigned kWrong = 4;
inline constexpr unsigned kUnwritten = 8;
inline constexpr unsigned kChanged = 16;  ///< An element with no expected value has changed.
inline constexpr unsigned kMatchedNan = 32;
// Whether zero, or the initial value, would fail as the result, and whether it differs from the expected value at all.
// If it differs but passes everywhere, the tolerance is too loose.
inline constexpr unsigned kZerosFail = 64;
inline constexpr unsigned kZerosDiffer = 128;
inline constexpr unsigned kInitialFails = 256;
inline constexpr unsigned kInitialDiffers = 512;
inline constexpr unsigned kInitialKnown = 1024;  ///< The two above were tested.
inline constexpr unsigned kScaledFails = 2048;   ///< A scaled result would fail. Tested only if the tolerance varies.

/// By how much each element of a scaled result is off. It is above the 3% that tests of bf16 kernels often allow.
inline constexpr int kScaledPercent = 4;

inline constexpr unsigned kProblemFlags = kWrong | kUnwritten | kChanged;

struct Element {
  std::uint64_t index = 0;
  std::uint64_t got = 0;
  std::uint64_t want = 0;
  std::uint64_t initial = 0;  ///< Not used if it is poison.
  bool is_selected = false;   ///< It has an expected value. Any other must stay as it was.
  bool is_unchanged = false;
  bool is_unwritten = false;

  /// The other part of a complex number, if it too has an expected value.
  struct OtherPart {
    bool is_selected = false;
    std::uint64_t got = 0;
    std::uint64_t want = 0;
    std::uint64_t initial = 0;
  } other{};
};

/// The parts of a tolerance that may differ between elements. The rounding adds to `atol`.
enum TolerancePart : std::uint8_t { kRtolPart, kAtolPart, kUlpsPart, kRoundingPart, kTolerancePartCount };

/// One of those parts, in the memory of the host or of the device: a value for each element, or one for all.
struct PartValues {
  const double* values = nullptr;  ///< Null if they are all 0.
  bool is_single = false;

  [[nodiscard]] CUBIN_PORTABLE double at(std::uint64_t index) const {
    return values == nullptr ? 0 : values[is_single ? 0 : index];
  }
};

/// How one buffer's elements are judged.
struct Rule {
  numeric::ElementType type{};
  numeric::Tolerance tolerance;
  bool has_initial_values = false;
  bool is_complex = false;
  bool is_unordered = false;                ///< Values are not judged in place; see data/rows.hpp.
  bool is_varying = false;                  ///< The parts add to `tolerance`.
  PartValues parts[kTolerancePartCount]{};  // NOLINT(modernize-avoid-c-arrays): device code has no std::array.

  [[nodiscard]] CUBIN_PORTABLE numeric::Tolerance tolerance_at(std::uint64_t index) const {
    if (!is_varying) return tolerance;
    return {tolerance.rtol + parts[kRtolPart].at(index),
            tolerance.atol + parts[kAtolPart].at(index) + parts[kRoundingPart].at(index),
            tolerance.ulps + static_cast<std::uint64_t>(fmin(parts[kUlpsPart].at(index), 0x1p63))};
  }

  /// May omit flags that are already in `so_far`.
  [[nodiscard]] CUBIN_PORTABLE unsigned flags_of(const Element& element, unsigned so_far) const {
    if (!element.is_selected) return element.is_unchanged ? kLeftOut : kLeftOut | kChanged;
    const std::uint64_t want = element.want;
    const Element::OtherPart& other = element.other;
    const numeric::Tolerance own = tolerance_at(element.index);
    const auto flags_if_result = [&](std::uint64_t bits, std::uint64_t other_bits, unsigned fails, unsigned differs) {
      const numeric::Difference apart = difference(type, bits, want);
      const bool passes = is_within(apart, own) ||
                          (other.is_selected && is_within(apart, difference(type, other_bits, other.want), own));
      return (passes ? 0 : fails) | (apart.ulps != 0 ? differs : 0);
    };
    unsigned flags = kSelected;  // Each test below is skipped once any element has failed it.
    if ((so_far & kZerosFail) == 0) flags |= flags_if_result(0, 0, kZerosFail, kZerosDiffer);
    if (judges_initial_values() && (so_far & kInitialFails) == 0)
      flags |= kInitialKnown | flags_if_result(element.initial, other.initial, kInitialFails, kInitialDiffers);
    if (is_varying && (so_far & kScaledFails) == 0 && !is_special(want)) {
      const double value = approximate_value(type, want);
      if (fabs(value) / 100 * kScaledPercent > allowed_error(type, own, value)) flags |= kScaledFails;
    }

    if (element.is_unwritten) return flags | kUnwritten;
    if (element.got != want && !is_unordered && flags_if_result(element.got, other.got, kWrong, 0) != 0)
      return flags | kWrong;
    return is_special(want) && numeric::is_nan(decode_float(type, want)) ? flags | kMatchedNan : flags;
  }

  [[nodiscard]] CUBIN_PORTABLE bool is_plain() const { return !is_complex && !is_unordered && !is_varying; }
  [[nodiscard]] CUBIN_PORTABLE bool judges_initial_values() const { return has_initial_values && !is_unordered; }

  /// Whether the element is an infinity or a NaN.
  [[nodiscard]] CUBIN_PORTABLE bool is_special(std::uint64_t bits) const { return numeric::is_special(type, bits); }

  /// Whether the tolerance allows no more than storing a result may cost.
  [[nodiscard]] CUBIN_PORTABLE bool is_tight() const {
    return !is_varying && tolerance.rtol == 0 && tolerance.atol == 0 && tolerance.ulps <= (is_float(type) ? 1U : 0U);
  }
};

/// How far the finite expected values reach, which tells whether the tolerance is too loose for them. It stays empty if
/// the rule is tight. `Rank` holds numeric::rank_of; a GPU is quicker with one no wider than the elements.
template <typename Rank>
struct Spread {
  Rank least = static_cast<Rank>(~Rank{0});
  Rank greatest = 0;
  double largest_change = 0;  ///< From an initial value. `add` skips it if the flags have kInitialFails.

  // Only if the tolerance varies: the ranks, as doubles, between which a constant would pass every element.
  std::uint64_t greatest_floor = 0;
  std::uint64_t least_ceiling = ~std::uint64_t{0};

  [[nodiscard]] CUBIN_PORTABLE bool is_empty() const { return least > greatest; }

  CUBIN_PORTABLE void add(const Rule& rule, const Element& element, unsigned flags) {
    if (!element.is_selected || rule.is_tight() || rule.is_special(element.want)) return;
    const auto rank = static_cast<Rank>(rank_of(rule.type, element.want));
    if (rank < least) least = rank;
    if (rank > greatest) greatest = rank;
    if (rule.judges_initial_values() && (flags & kInitialFails) == 0)
      largest_change = fmax(largest_change, difference(rule.type, element.initial, element.want).absolute);
    if (!rule.is_varying) return;
    const double value = approximate_value(rule.type, element.want);
    const double allowed = allowed_error(rule.type, rule.tolerance_at(element.index), value);
    const auto rank_of_double = [](double end) {
      return rank_of(numeric::ElementType::f64, numeric::bit_cast<std::uint64_t>(end));
    };
    narrow(rank_of_double(value - allowed), rank_of_double(value + allowed));
  }

  CUBIN_PORTABLE void narrow(std::uint64_t floor, std::uint64_t ceiling) {
    if (floor > greatest_floor) greatest_floor = floor;
    if (ceiling < least_ceiling) least_ceiling = ceiling;
  }

  CUBIN_PORTABLE void merge(const Spread& other) {
    if (other.least < least) least = other.least;
    if (other.greatest > greatest) greatest = other.greatest;
    if (other.largest_change > largest_change) largest_change = other.largest_change;
    narrow(other.greatest_floor, other.least_ceiling);
  }
};

/// The outcome of comparing a buffer, or any part of it. Parts may be merged in any order.
struct Comparison {
  unsigned flags = 0;
  Spread<std::uint64_t> spread;
  std::uint64_t selected_count = 0;  ///< This and the rest may be left empty if the flags show no problem.
  ElementSet unwritten;
  ElementSet changed;
  ElementSet wrong;
  ErrorMap map;  ///< Of all three sets. `add` leaves it to the caller, since it is costly.

  // These describe the wrong elements.
  Sample worst;  ///< The first that no tolerance would pass, or else the first that is furthest off.
  numeric::Difference worst_difference;
  numeric::Tolerance needed;  ///< For each field, the smallest value that would pass every wrong element, with the
                              ///< other fields unchanged.
  double excess = 0;          ///< The greatest ratio of an error to what is allowed.

  [[nodiscard]] CUBIN_PORTABLE bool has(unsigned any_of) const { return (flags & any_of) != 0; }

  /// Returns whether the element has a problem.
  CUBIN_PORTABLE bool add(const Rule& rule, const Axes& axes, const Element& element) {
    const unsigned own = rule.flags_of(element, flags);
    flags |= own;
    spread.add(rule, element, 0);
    selected_count += element.is_selected ? 1 : 0;
    if ((own & kProblemFlags) == 0) return false;
    const Sample sample{element.index, element.got, element.is_selected ? element.want : element.initial};
    if ((own & kWrong) != 0) add_wrong(rule, axes, sample);
    if ((own & kChanged) != 0) changed.add(axes, sample);
    if ((own & kUnwritten) != 0) unwritten.add(axes, sample);
    return true;
  }

  CUBIN_PORTABLE void add_wrong(const Rule& rule, const Axes& axes, const Sample& sample) {
    flags |= kWrong;
    measure_error(rule, sample);
    wrong.add(axes, sample);
  }

  CUBIN_PORTABLE void merge(const Comparison& other) {
    flags |= other.flags;
    spread.merge(other.spread);
    selected_count += other.selected_count;
    if (other.wrong.count != 0) keep_if_worst(other.worst, other.worst_difference);
    widen_needed(other.needed);
    excess = fmax(excess, other.excess);
    unwritten.merge(other.unwritten);
    changed.merge(other.changed);
    wrong.merge(other.wrong);
    map.merge(other.map);
  }

 private:
  CUBIN_PORTABLE void measure_error(const Rule& rule, const Sample& sample) {
    const numeric::Difference apart = difference(rule.type, sample.got, sample.other);
    keep_if_worst(sample, apart);
    if (apart.is_unbounded) return;
    const numeric::Tolerance given = rule.tolerance_at(sample.index);
    excess = fmax(excess, apart.absolute / allowed_error(rule.type, given, apart.wanted_magnitude));
    widen_needed({(apart.absolute - given.atol) / apart.wanted_magnitude,
                  apart.absolute - given.rtol * apart.wanted_magnitude, apart.ulps});
  }

  CUBIN_PORTABLE void keep_if_worst(const Sample& sample, const numeric::Difference& apart) {
    bool is_worst = sample.index < worst.index;
    if (apart.absolute != worst_difference.absolute) is_worst = apart.absolute > worst_difference.absolute;
    if (apart.is_unbounded != worst_difference.is_unbounded) is_worst = apart.is_unbounded;
    if (apart.is_unbounded && worst_difference.is_unbounded) is_worst = sample.index < worst.index;
    if (!is_worst && wrong.count != 0) return;
    worst = sample;
    worst_difference = apart;
  }

  CUBIN_PORTABLE void widen_needed(const numeric::Tolerance& least) {
    if (least.rtol > needed.rtol) needed.rtol = least.rtol;
    if (least.atol > needed.atol) needed.atol = least.atol;
    if (least.ulps > needed.ulps) needed.ulps = least.ulps;
  }
};

// An assertion's flags.
inline constexpr unsigned kIsFalse = 1;
inline constexpr unsigned kIsNan = 2;
inline constexpr unsigned kDroppedNan = 4;  ///< See expr::Evaluator::has_dropped_nan.

CUBIN_PORTABLE unsigned assertion_flags(double value, bool has_dropped_nan) {
  return (value == 0 ? kIsFalse : 0) | (numeric::is_nan(value) ? kIsNan : 0) | (has_dropped_nan ? kDroppedNan : 0);
}

}  // namespace cubin::data
