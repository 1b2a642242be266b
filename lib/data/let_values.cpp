#include "data/let_values.hpp"

#include <atomic>

#include "data/batches.hpp"
#include "data/hoisted_expression.hpp"

namespace cubin::data {
namespace {

class LetFiller {
 public:
  LetFiller(const expr::Expression& value, bool holds_any_integer, const Inputs& inputs)
      : value_(value),
        holds_any_integer_(holds_any_integer),
        deadline_(inputs.deadline),
        views_(inputs.buffers.begin(), inputs.buffers.end()),
        layout_(*views_[value.subject.value()].layout),
        elements_(layout_.size_in_bytes()) {
    views_[*value.subject].initial = elements_.data();
  }

  std::optional<LetValues> run() && {
    for_each_batch(value_, layout_.count, {views_, deadline_}, [this](auto&&... batch) { fill_batch(batch...); });
    if (is_unknown_) return std::nullopt;
    if (!is_wide_) return LetValues{std::move(elements_), nullptr, has_dropped_nan_};
    const auto wide = std::make_shared<WideIntegers>();
    wide->values.resize(layout_.count);
    for_each_batch(value_, layout_.count, {views_, deadline_},
                   [&](Evaluators& evaluators, std::uint64_t first, expr::LaneMask lanes) {
                     expr::for_each_lane(lanes, [&](std::size_t lane) {
                       wide->values[first + lane] =
                           std::get<numeric::Integer>(evaluators.exact.value_at(first + lane).value());
                     });
                   });
    return LetValues{{}, wide, has_dropped_nan_};
  }

 private:
  void fill_batch(Evaluators& evaluators, std::uint64_t first, expr::LaneMask lanes) {
    if (evaluators.batch.store(first, lanes, elements_.data())) {
      if (evaluators.batch.has_dropped_nan()) has_dropped_nan_ = true;
      return;
    }
    expr::for_each_lane(lanes, [&](std::size_t lane) {
      if (is_unknown_ && value_.is_recurrence) return;
      store_element(layout_.type, elements_.data(), first + lane, bits_at(first + lane, evaluators.exact));
    });
    if (evaluators.exact.has_dropped_nan()) has_dropped_nan_ = true;
  }

  std::uint64_t bits_at(std::uint64_t index, expr::Evaluator& evaluator) {
    if (!holds_any_integer_) {
      const std::uint64_t bits = evaluator.element_at(index);
      if (evaluator.is_unknown()) is_unknown_ = true;
      return bits;
    }
    const auto integer = std::get<numeric::Integer>(evaluator.value_at(index).value_or(numeric::Integer(0)));
    if (evaluator.is_unknown()) is_unknown_ = true;
    if (integer != static_cast<std::int64_t>(integer.wrapped())) is_wide_ = true;
    return integer.wrapped();
  }

  const expr::Expression& value_;
  bool holds_any_integer_;
  const Deadline& deadline_;
  std::vector<expr::BufferView> views_;
  const numeric::Layout& layout_;
  Bytes elements_;
  std::atomic<bool> is_unknown_ = false;
  std::atomic<bool> is_wide_ = false;
  std::atomic<bool> has_dropped_nan_ = false;
};

}  // namespace

std::optional<LetValues> compute_let(const expr::Expression& value, bool holds_any_integer, const Inputs& inputs) {
  const HoistedExpression hoisted(value, inputs);
  return LetFiller(hoisted.expression(), holds_any_integer, hoisted.inputs()).run();
}

}  // namespace cubin::data
