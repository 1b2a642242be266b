#include "data/fill.hpp"

#include "data/batches.hpp"
#include "data/comparison.hpp"
#include "data/generate.hpp"
#include "data/hoisted_expression.hpp"
#include "support/overloaded.hpp"

namespace cubin::data {
namespace {

using numeric::ElementType;
using numeric::Layout;

/// Those of a batch's lanes whose elements are selected.
expr::LaneMask selected_lanes(const Mask& selected, std::uint64_t first, expr::LaneMask lanes) {
  expr::LaneMask kept = 0;
  expr::for_each_lane(lanes,
                      [&](std::size_t lane) { kept |= selected[first + lane] != 0 ? expr::kLaneBits[lane] : 0; });
  return kept;
}

/// Stores those of a batch's elements that are in the mask.
void store_batch(ElementType type, Evaluators& evaluators, std::uint64_t first, expr::LaneMask lanes, Bytes& contents) {
  if (lanes == 0 || evaluators.batch.store(first, lanes, contents.data())) return;
  expr::for_each_lane(lanes, [&](std::size_t lane) {
    store_element(type, contents.data(), first + lane, evaluators.exact.element_at(first + lane));
  });
}

Bytes fill_from(const Layout& layout, const expr::Expression& expression, const Inputs& inputs, const Mask* selected) {
  const HoistedExpression hoisted(expression, inputs, selected);
  const bool is_constant = !expression.uses_index && selected == nullptr && layout.count != 0;
  const std::uint64_t count = is_constant ? 1 : layout.count;
  Bytes contents(count * size_of(layout.type));
  for_each_batch(hoisted.expression(), count, hoisted.inputs(),
                 [&](Evaluators& evaluators, std::uint64_t first, expr::LaneMask lanes) {
                   if (selected != nullptr) lanes = selected_lanes(*selected, first, lanes);
                   store_batch(layout.type, evaluators, first, lanes, contents);
                 });
  if (is_constant) return fill_constant(layout, load_element(layout.type, contents.data(), 0));
  return contents;
}

Bytes fill_from(const Layout& layout, const List& list, const Inputs& inputs, const Mask* selected) {
  Bytes contents(layout.size_in_bytes());
  parallel_for(layout.count, kCheapElementsPerPiece, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t index = begin; index < end; ++index) {
      if (selected != nullptr && (*selected)[index] == 0) continue;
      store_element(layout.type, contents.data(), index,
                    expr::Evaluator(list[index], inputs.buffers, inputs.deadline).element_at(index));
    }
  });
  return contents;
}

}  // namespace

Bytes fill(const Layout& layout, const Source& source, const Inputs& inputs, const Mask* selected) {
  return std::visit(Overloaded{[&](const Random& random) { return fill_random(layout, random); },
                               [](const InputFile& file) { return Bytes(file.bytes().begin(), file.bytes().end()); },
                               [&](const RelocatedFile& file) { return relocate(file, inputs.buffers); },
                               [&](const Python& python) { return python.call(inputs.buffers, inputs.deadline); },
                               [&](const auto& computed) { return fill_from(layout, computed, inputs, selected); }},
                    source);
}

Mask select(const Layout& layout, const expr::Expression& condition, const Inputs& inputs) {
  const HoistedExpression hoisted(condition, inputs);
  Mask selected(layout.count);
  for_each_batch(hoisted.expression(), layout.count, hoisted.inputs(),
                 [&](Evaluators& evaluators, std::uint64_t first, expr::LaneMask lanes) {
                   if (const std::optional<expr::LaneMask> holding = evaluators.batch.test(first, lanes))
                     return expr::for_each_lane(*holding, [&](std::size_t lane) { selected[first + lane] = 1; });
                   expr::for_each_lane(lanes, [&](std::size_t lane) {
                     selected[first + lane] =
                         expr::is_true(evaluators.exact.value_at(first + lane).value_or(0.0)) ? 1 : 0;
                   });
                 });
  return selected;
}

unsigned evaluate_assertion(const expr::Expression& assertion, const Inputs& inputs) {
  const HoistedExpression hoisted(assertion, inputs);
  expr::BatchEvaluator batch(hoisted.expression(), hoisted.inputs().buffers, inputs.deadline);
  if (const std::optional<double> value = batch.value()) return assertion_flags(*value, batch.has_dropped_nan());
  expr::Evaluator exact(hoisted.expression(), hoisted.inputs().buffers, inputs.deadline);
  const std::optional<numeric::Number> value = exact.value_at();
  return assertion_flags(value ? numeric::to_double(*value) : 1, exact.has_dropped_nan());
}

}  // namespace cubin::data
