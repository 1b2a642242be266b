// What a tolerance allows grows with the expected value's magnitude, but more slowly than it. So the least and the
// greatest expected value decide whether a constant, or a scaled result, would pass everywhere. For a tolerance that
// varies they cannot, and the comparison has looked at each element.
#include "check/loose_tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "support/format.hpp"

namespace cubin::check {
namespace {

using numeric::Tolerance;

double to_one_digit(double value) { return std::strtod(formatted("{:.0e}", value).c_str(), nullptr); }

/// A buffer's finite expected values. If it has none, they count as 0.
class ExpectedValues {
 public:
  ExpectedValues(numeric::ElementType type, const data::Spread<std::uint64_t>& spread)
      : type_(type),
        least_(spread.is_empty() ? 0 : value_with_rank(spread.least)),
        greatest_(spread.is_empty() ? 0 : value_with_rank(spread.greatest)),
        magnitude_(std::max(-least_, greatest_)),
        largest_change_(spread.largest_change) {}

  [[nodiscard]] bool passes(WrongResult result, const Tolerance& tolerance) const {
    const double allowed = allowed_error(type_, tolerance, magnitude_);
    switch (result) {
      case WrongResult::zeros: return magnitude_ <= allowed;
      case WrongResult::initial_contents: return largest_change_ <= allowed;
      case WrongResult::constant:
        return greatest_ - allowed_error(type_, tolerance, greatest_) <=
               least_ + allowed_error(type_, tolerance, least_);
      case WrongResult::scaled: break;
    }
    return magnitude_ / 100 * data::kScaledPercent <= allowed;
  }

  /// Whether a result that passes is a sign of a loose tolerance.
  [[nodiscard]] bool should_fail(WrongResult result) const {
    // An integer that is off by one was only rounded.
    const bool is_rounded =
        result == WrongResult::scaled && !is_float(type_) && magnitude_ * data::kScaledPercent <= 100;
    return !is_rounded && !passes(result, finest());
  }

  /// Whether the result passes, and would not with a tolerance that allows only for the type's rounding.
  [[nodiscard]] bool passes_needlessly(WrongResult result, const Tolerance& tolerance) const {
    return passes(result, tolerance) && should_fail(result);
  }

  [[nodiscard]] std::optional<Tolerance> tolerance_against(WrongResult result, const Tolerance& given) const {
    for (const Tolerance& candidate : {proposal(result, given), finest()}) {
      if (!passes(result, candidate) && !passes_needlessly(WrongResult::constant, candidate) &&
          !passes_needlessly(WrongResult::scaled, candidate))
        return candidate;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] double value_with_rank(std::uint64_t rank) const {
    return approximate_value(type_, element_with_rank(type_, rank));
  }

  [[nodiscard]] double epsilon() const { return numeric::power_of_two(-fraction_width(type_)); }

  /// The default without its `atol`, but never less than one ulp of a float.
  [[nodiscard]] Tolerance finest() const {
    if (!is_float(type_)) return {};
    return {std::max(default_tolerance(type_).rtol, epsilon()), decode_float(type_, 1)};
  }

  /// Leaves a right kernel room for long sums and fast functions, but stays well below what must be told apart. The
  /// `atol` is for elements that are small through cancellation, so it follows the largest ones.
  [[nodiscard]] Tolerance proposal(WrongResult result, const Tolerance& given) const {
    constexpr double kMargin = 20;
    constexpr double kLoosestRtol = 1e-2;
    constexpr double kShareForIntegers = 1e-3;
    if (is_float(type_) && size_of(type_) == 1) return default_tolerance(type_);
    double room = (result == WrongResult::initial_contents ? largest_change_ : magnitude_) / kMargin;
    if (!passes(WrongResult::constant, finest())) room = std::min(room, (greatest_ / 2 - least_ / 2) / kMargin);
    if (!is_float(type_)) return {0, std::max(1.0, to_one_digit(std::min(room, kShareForIntegers * magnitude_)))};

    const double usual_rtol = size_of(type_) == 2 ? 2e-3 : size_of(type_) == 4 ? 1e-4 : 1e-7;
    const double scale = magnitude_ != 0 ? magnitude_ : largest_change_;
    const double wanted_rtol = std::min(std::clamp(given.rtol, usual_rtol, kLoosestRtol), room / scale);
    const double rtol = std::max(to_one_digit(wanted_rtol), finest().rtol);
    const double atol = to_one_digit(std::min(room, std::min(rtol, kLoosestRtol) * scale));
    return {rtol, std::max(atol, finest().atol)};
  }

  numeric::ElementType type_;
  double least_;
  double greatest_;
  double magnitude_;
  double largest_change_;
};

}  // namespace

std::optional<LooseTolerance> find_loose_tolerance(const data::Rule& rule, const data::Comparison& comparison) {
  const ExpectedValues expected(rule.type, comparison.spread);
  const auto found = [&](WrongResult result) {
    if (rule.is_varying && !expected.passes(result, rule.tolerance)) return LooseTolerance{result, std::nullopt};
    return LooseTolerance{result, expected.tolerance_against(result, rule.tolerance)};
  };
  const auto passes = [&](WrongResult result) {
    if (!rule.is_varying) return expected.passes(result, rule.tolerance);
    return result == WrongResult::constant ? comparison.spread.greatest_floor <= comparison.spread.least_ceiling
                                           : !comparison.has(data::kScaledFails);
  };
  if (!comparison.has(data::kZerosFail) && comparison.has(data::kZerosDiffer)) return found(WrongResult::zeros);
  if (!comparison.has(data::kInitialFails) && comparison.has(data::kInitialDiffers))
    return found(WrongResult::initial_contents);
  for (const WrongResult result : {WrongResult::constant, WrongResult::scaled}) {
    if (passes(result) && expected.should_fail(result)) return found(result);
  }
  return std::nullopt;
}

bool still_checks(numeric::ElementType type, const Tolerance& tolerance, const data::Comparison& comparison) {
  data::Spread<std::uint64_t> spread = comparison.spread;
  if (spread.is_empty()) spread.least = spread.greatest = rank_of(type, comparison.worst.other);
  const ExpectedValues expected(type, spread);
  return tolerance.rtol * 100 < data::kScaledPercent && !expected.passes(WrongResult::scaled, tolerance) &&
         !expected.passes_needlessly(WrongResult::constant, tolerance) &&
         (spread.largest_change == 0 || !expected.passes(WrongResult::initial_contents, tolerance));
}

}  // namespace cubin::check
