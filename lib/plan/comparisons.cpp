#include "plan/comparisons.hpp"

#include "data/rows.hpp"
#include "plan/tolerance_lets.hpp"

namespace cubin::plan {
namespace {

void plan_tolerance(const spec::Tolerance& given, std::size_t index, std::vector<Buffer>& buffers, Scope& scope) {
  // A part that is given, but is not fixed, becomes a let.
  const auto is_fixed = [&](const std::optional<spec::Formula>& formula, data::TolerancePart part) {
    if (!formula) return false;
    expr::Expression value = scope.bind(*formula, expr::Stage::checking, index);
    if (!value.uses_index && !contains(value.root, expr::is_read)) return true;
    const std::size_t let = add_tolerance_let(buffers, index, std::move(value));
    buffers[index].tolerance_lets[part] = let;
    return false;
  };
  const numeric::Tolerance fixed{is_fixed(given.rtol, data::kRtolPart) ? scope.non_negative(*given.rtol, "rtol") : 0,
                                 is_fixed(given.atol, data::kAtolPart) ? scope.non_negative(*given.atol, "atol") : 0,
                                 is_fixed(given.ulp, data::kUlpsPart) ? scope.count(*given.ulp, "ulp") : 0};
  if (!given.accumulate || given.rtol || given.atol) buffers[index].tolerance = fixed;
  if (!given.accumulate) return;

  const Location& where = given.accumulate->where;
  const numeric::NamedType accumulator = scope.type(*given.accumulate);
  if (!is_float(accumulator.element))
    refuse_at(where, "accumulate takes a float type; sums in {} are exact", name_of(accumulator.element));
  if (!can_accumulate(buffers[index])) {
    refuse_at(where, "accumulate needs to see the sums, but the expect of {} is not an expression; use rtol and atol",
              buffers[index].layout.name);
  }
  allow_rounding(buffers, index, accumulator.element, given.factor ? scope.non_negative(*given.factor, "factor") : 1);
}

}  // namespace

expr::Expression bind_unsorted(const spec::Text& name, std::size_t buffer, Scope& scope) {
  const std::string text = scope.text(name);
  if (spec::Formula::parse(text, name.where).syntax().kind != expr::Syntax::Kind::name)
    refuse_at(name.where, "sorted takes the name of a buffer or a let, not an expression");
  expr::Expression element = scope.bind(spec::Formula::parse(text + "[i]", name.where), expr::Stage::checking, buffer);
  const numeric::Layout& from = scope.buffers()[element.root.slot].layout;
  const numeric::Layout& to = scope.buffers()[buffer].layout;
  if (from.count != to.count || data::row_length(from) != data::row_length(to)) {
    refuse_at(name.where, "{} has the shape [{}], so sorting it cannot give {}, whose shape is [{}]", from.name,
              joined(from.shape, ", "), to.name, joined(to.shape, ", "));
  }
  return element;
}

void plan_comparison(const spec::Buffer& given, std::size_t index, std::vector<Buffer>& buffers, Scope& scope) {
  Buffer& buffer = buffers[index];
  buffer.sorts_expected = given.expect && std::holds_alternative<spec::SortedValues>(given.expect->value);
  buffer.is_unordered = given.is_unordered;
  if (buffer.is_complex && (buffer.sorts_expected || buffer.is_unordered))
    refuse_at(given.where, "{} is complex, so its elements cannot be sorted or compared in any order", given.name);
  buffer.tolerance = default_tolerance(buffer.layout.type);
  if (given.tolerance) plan_tolerance(*given.tolerance, index, buffers, scope);
  if (given.is_unordered && buffers[index].rule().is_varying)
    refuse_at(given.where, "{} may be in any order, so it needs one fixed tolerance for all its elements", given.name);
}

}  // namespace cubin::plan
