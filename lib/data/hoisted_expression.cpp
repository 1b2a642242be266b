#include "data/hoisted_expression.hpp"

#include <atomic>

#include "data/batches.hpp"
#include "data/multiply.hpp"
#include "support/overloaded.hpp"

namespace cubin::data {
namespace {

constexpr std::uint64_t kMostTableBytes = std::uint64_t{2} << 30;

/// Tables have every element, which does not pay if only a few are wanted.
bool is_sparse(const Mask& selected) {
  constexpr std::size_t kSparsest = 32;
  return static_cast<std::size_t>(std::count(selected.begin(), selected.end(), 1)) < selected.size() / kSparsest;
}

std::optional<Bytes> evaluate_table(const expr::Expression& value, const numeric::Layout& layout,
                                    const Inputs& inputs) {
  Bytes elements(layout.size_in_bytes());
  std::atomic<bool> has_given_up = false;
  for_each_batch(value, layout.count, inputs, [&](Evaluators& evaluators, std::uint64_t first, expr::LaneMask lanes) {
    if (has_given_up) return;
    if (!evaluators.batch.store(first, lanes, elements.data()) || evaluators.batch.has_dropped_nan())
      has_given_up = true;
  });
  return has_given_up ? std::nullopt : std::optional(std::move(elements));
}

}  // namespace

HoistedExpression::HoistedExpression(const expr::Expression& original, const Inputs& inputs, const Mask* selected)
    : original_(original), inputs_(inputs) {
  if (!original.has_loop() || (selected != nullptr && is_sparse(*selected))) return;
  std::vector<const numeric::Layout*> layouts;
  layouts.reserve(inputs.buffers.size());
  for (const expr::BufferView& buffer : inputs.buffers) layouts.push_back(buffer.layout);
  hoisting_ = expr::hoist(original, std::move(layouts), kMostTableBytes);
  if (!hoisting_ || compute_tables(hoisting_->deadline_within(inputs.deadline))) return;
  hoisting_.reset();
  tables_.clear();
}

bool HoistedExpression::compute_tables(const Deadline& deadline) {
  views_.assign(inputs_.buffers.begin(), inputs_.buffers.end());
  for (const expr::Table& table : hoisting_->tables) {
    views_.push_back({&table.layout});
    const Inputs inputs{views_, deadline};
    std::optional<Bytes> elements = std::visit(
        Overloaded{[&](const expr::Expression& value) { return evaluate_table(value, table.layout, inputs); },
                   [&](const expr::MatrixProduct& product) { return multiply(product, table.layout.count, inputs); }},
        table.value);
    if (!elements) return false;
    views_.back().initial = tables_.emplace_back(std::move(*elements)).data();
  }
  return true;
}

}  // namespace cubin::data
