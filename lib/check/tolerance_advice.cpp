#include "check/tolerance_advice.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/type_names.hpp"
#include "plan/tolerance_lets.hpp"

namespace cubin::check {
namespace {

using numeric::Tolerance;

std::string describe_tolerance(const plan::Buffer& buffer) {
  const Tolerance& fixed = buffer.tolerance;
  const auto& lets = buffer.tolerance_lets;
  const bool accumulates = lets[data::kRoundingPart].has_value();
  if (lets[data::kRtolPart] || lets[data::kAtolPart] || lets[data::kUlpsPart]) return "given for each element";
  if (fixed.ulps != 0 && !accumulates) return formatted("{} ulp", fixed.ulps);
  if (fixed.rtol == 0 && fixed.atol == 0) return accumulates ? "accumulate" : "exact";
  return formatted("rtol {}, atol {}{}", fixed.rtol, fixed.atol, accumulates ? ", accumulate" : "");
}

/// As a spec writes it.
std::string as_json(const Tolerance& tolerance) {
  if (tolerance.ulps != 0) return formatted(R"({{"ulp": {}}})", tolerance.ulps);
  if (tolerance.rtol != 0) return formatted(R"({{"rtol": {:.3g}, "atol": {:.2g}}})", tolerance.rtol, tolerance.atol);
  return tolerance.atol != 0 ? formatted(R"({{"atol": {}}})", tolerance.atol) : R"("exact")";
}

std::string describe(WrongResult result) {
  switch (result) {
    case WrongResult::zeros: return "all zeros";
    case WrongResult::initial_contents: return "its initial contents";
    case WrongResult::constant: return "a constant";
    case WrongResult::scaled: break;
  }
  return formatted("an error of {}% in every element", data::kScaledPercent);
}

/// "the expected values run from 1 to 2; ", or nothing if they are unknown.
std::string describe(numeric::ElementType type, const data::Spread<std::uint64_t>& spread) {
  if (spread.is_empty()) return "";
  const std::string least = text_of(type, element_with_rank(type, spread.least));
  if (spread.least == spread.greatest) return formatted("the expected value is {}; ", least);
  return formatted("the expected values run from {} to {}; ", least,
                   text_of(type, element_with_rank(type, spread.greatest)));
}

/// Rounds up to two digits, so that the tolerance which is shown does pass.
double rounded_up(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 1);
  return (std::floor(value / unit) + 1) * unit;
}

/// The ways to widen one number of a fixed tolerance so that the buffer passes, and is still checked.
std::vector<std::string> wider_tolerances(const plan::Buffer& buffer, const data::Comparison& comparison) {
  const Tolerance& given = buffer.tolerance;
  const Tolerance& needed = comparison.needed;
  std::vector<std::string> offers;
  const auto offer = [&](const Tolerance& wider, const std::string& text) {
    if (still_checks(buffer.layout.type, wider, comparison)) offers.push_back(text);
  };
  if (given.ulps != 0) {
    offer({0, 0, needed.ulps}, formatted("{} ulp", needed.ulps));
    return offers;
  }
  if (std::isfinite(needed.rtol) && needed.rtol > 0)
    offer({rounded_up(needed.rtol), given.atol}, formatted("rtol {:.2g}", rounded_up(needed.rtol)));
  offer({given.rtol, rounded_up(needed.atol)}, formatted("atol {:.2g}", rounded_up(needed.atol)));
  return offers;
}

struct RoundingAdvice {
  std::string text{};  ///< Empty if it is not known whether rounding explains the errors.
  bool explains_errors = false;
};

/// Compares the buffer again, with "accumulate" added to its tolerance.
RoundingAdvice advise_on_rounding(case_data::CaseData& data, std::size_t index) {
  constexpr double kMostSeconds = 10;
  const plan::Plan& plan = data.placement().plan;
  const plan::Buffer& buffer = plan.buffers[index];
  const numeric::ElementType type = buffer.layout.type;
  const auto accumulator = type == numeric::ElementType::f64 ? type : numeric::ElementType::f32;
  std::optional<plan::Plan> extended;
  data::Comparison again;
  try {
    extended = plan::with_accumulate(plan, index, accumulator);
    if (!extended) return {};
    again = data.compare_under(*extended, index, Deadline(std::min(plan.timeout, kMostSeconds)));
  } catch (const case_data::HostFallback&) {
    return {};  // The verdict stands without a hint, so nothing that goes wrong here is worth a report.
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::fault) throw;
    return {};
  }
  if (!again.has(data::kSelected)) return {};
  if (again.has(data::kWrong)) return {formatted("rounding in {} does not explain such errors", name_of(accumulator))};

  const std::string start = formatted("the errors are no more than rounding in {} may cause", name_of(accumulator));
  const auto loose = find_loose_tolerance(extended->buffers[index].rule(), again);
  if (loose && !loose->better)
    return {.text = formatted("{}, but so is the error of {}; choose data with less cancellation", start,
                              describe(loose->passes)),
            .explains_errors = true};
  const Tolerance fixed = loose ? *loose->better : buffer.tolerance;
  const Tolerance usual = default_tolerance(type);
  const bool is_usual = fixed.rtol == usual.rtol && fixed.atol == usual.atol;
  return {.text = formatted(R"({}; try "tolerance": {{"accumulate": "{}"{}}})", start, name_of(accumulator),
                            is_usual ? "" : formatted(R"(, "rtol": {:.3g}, "atol": {:.3g})", fixed.rtol, fixed.atol)),
          .explains_errors = true};
}

}  // namespace

std::string advise_on_mismatch(case_data::CaseData& data, std::size_t buffer, const data::Comparison& comparison) {
  const plan::Buffer& planned = data.placement().plan.buffers[buffer];
  std::string start = "the tolerance is " + describe_tolerance(planned);
  if (planned.rule().is_varying) {
    if (!std::isfinite(comparison.excess)) return start;
    return formatted("{}; errors are up to {:.3g} times what it allows", start, comparison.excess);
  }
  const RoundingAdvice rounding = advise_on_rounding(data, buffer);
  if (rounding.explains_errors) return start + "\n" + rounding.text;
  const std::vector<std::string> offers = wider_tolerances(planned, comparison);
  if (offers.empty()) return start + "; the errors are too large to be tolerated";
  return formatted("{}; it would pass with {}{}", start, joined(offers, " or "),
                   rounding.text.empty() ? "" : "\nbut " + rounding.text);
}

Finding explain_loose_tolerance(const plan::Buffer& buffer, const LooseTolerance& loose,
                                const data::Comparison& comparison) {
  const numeric::Layout& layout = buffer.layout;
  std::string advice = formatted("the difference is within the rounding of {}, so choose data that makes it larger",
                                 name_of(layout.type));
  if (buffer.rule().is_varying) advice = "tighten it";
  if (buffer.tolerance_lets[data::kRoundingPart]) advice = "use fewer terms, or a \"factor\" below 1";
  if (loose.better) {
    advice = buffer.rule().is_varying
                 ? formatted(R"(try "rtol": {:.3g} and "atol": {:.2g} in it)", loose.better->rtol, loose.better->atol)
                 : "try \"tolerance\": " + as_json(*loose.better);
  }
  return {
      FindingKind::vacuous,
      formatted("the tolerance of {} ({}) is so loose that {} would pass\n{}{}", layout.name,
                describe_tolerance(buffer), describe(loose.passes), describe(layout.type, comparison.spread), advice),
      layout.name};
}

}  // namespace cubin::check
