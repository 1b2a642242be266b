// What a tolerance allows grows with the expected value's magnitude, but more slowly than it. So the least and the
// greatest expected value decide whether a constant, or a scaled result, would pass everywhere.
#include "check/loose_tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/number.hpp"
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

  /// Whether the result passes, and would not with a tolerance that allows only for the type's rounding.
  [[nodiscard]] bool passes_needlessly(WrongResult result, const Tolerance& tolerance) const {
    return passes(result, tolerance) && !passes(result, finest());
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
    const std::uint64_t bits = element_with_rank(type_, rank);
    return is_float(type_) ? decode_float(type_, bits) : numeric::to_double(numeric::decode_integer(type_, bits));
  }

  [[nodiscard]] double allowed_error(const Tolerance& tolerance, double value) const {
    const double by_value = tolerance.atol + tolerance.rtol * std::fabs(value);
    const auto ulps = static_cast<double>(tolerance.ulps);
    if (!is_float(type_)) return std::max(std::floor(by_value), ulps);
    const double least_ulp = std::max(decode_float(type_, 1), std::fabs(value) * epsilon() / 2);
    return std::max(by_value, ulps * least_ulp);
  }

  [[nodiscard]] bool passes(WrongResult result, const Tolerance& tolerance) const {
    const double allowed = allowed_error(tolerance, magnitude_);
    switch (result) {
      case WrongResult::zeros: return magnitude_ <= allowed;
      case WrongResult::initial_contents: return largest_change_ <= allowed;
      case WrongResult::constant:
        return greatest_ - allowed_error(tolerance, greatest_) <= least_ + allowed_error(tolerance, least_);
      case WrongResult::scaled: break;
    }
    const double error = magnitude_ / 100 * kScaledPercent;
    return error <= allowed && (is_float(type_) || error > 1);  // An integer that is off by one was only rounded.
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

std::optional<LooseTolerance> find_loose_tolerance(numeric::ElementType type, const Tolerance& tolerance,
                                                   const data::Comparison& comparison) {
  const ExpectedValues expected(type, comparison.spread);
  const auto found = [&](WrongResult result) {
    return LooseTolerance{result, expected.tolerance_against(result, tolerance)};
  };
  if (!comparison.has(data::kZerosFail) && comparison.has(data::kZerosDiffer)) return found(WrongResult::zeros);
  if (!comparison.has(data::kInitialFails) && comparison.has(data::kInitialDiffers))
    return found(WrongResult::initial_contents);
  for (const WrongResult result : {WrongResult::constant, WrongResult::scaled}) {
    if (expected.passes_needlessly(result, tolerance)) return found(result);
  }
  return std::nullopt;
}

}  // namespace cubin::check
