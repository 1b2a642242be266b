#include "plan/comparisons.hpp"

#include "data/rows.hpp"

namespace cubin::plan {
namespace {

numeric::Tolerance plan_tolerance(const spec::Tolerance& tolerance, Scope& scope) {
  return {tolerance.rtol ? scope.non_negative(*tolerance.rtol, "rtol") : 0,
          tolerance.atol ? scope.non_negative(*tolerance.atol, "atol") : 0,
          tolerance.ulp ? scope.count(*tolerance.ulp, "ulp") : 0};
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

void plan_comparison(const spec::Buffer& given, Buffer& buffer, Scope& scope) {
  buffer.sorts_expected = given.expect && std::holds_alternative<spec::SortedValues>(given.expect->value);
  buffer.is_unordered = given.is_unordered;
  if (buffer.is_complex && (buffer.sorts_expected || buffer.is_unordered))
    refuse_at(given.where, "{} is complex, so its elements cannot be sorted or compared in any order", given.name);
  buffer.tolerance = given.tolerance ? plan_tolerance(*given.tolerance, scope) : default_tolerance(buffer.layout.type);
}

}  // namespace cubin::plan
