#include "data/let_values.hpp"

#include <atomic>

#include "support/parallel.hpp"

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
    parallel_for(layout_.count, value_.is_recurrence ? layout_.count + 1 : piece_for(value_, layout_.count),
                 [this](std::uint64_t begin, std::uint64_t end) { fill_piece(begin, end); });
    if (is_unknown_) return std::nullopt;
    if (!is_wide_) return LetValues{std::move(elements_), nullptr, has_dropped_nan_};
    const auto wide = std::make_shared<WideIntegers>();
    wide->values.resize(layout_.count);
    parallel_for(layout_.count, piece_for(value_, layout_.count), [&](std::uint64_t begin, std::uint64_t end) {
      expr::Evaluator evaluator(value_, views_, deadline_);
      for (std::uint64_t index = begin; index < end; ++index)
        wide->values[index] = std::get<numeric::Integer>(evaluator.value_at(index).value());
    });
    return LetValues{{}, wide, has_dropped_nan_};
  }

 private:
  void fill_piece(std::uint64_t begin, std::uint64_t end) {
    expr::Evaluator one_by_one(value_, views_, deadline_);
    expr::BatchEvaluator in_batches(value_, views_, deadline_);
    expr::BatchEvaluator::Elements batch{};
    for (std::uint64_t first = begin; first < end; first += batch.size()) {
      const bool is_computed = in_batches.compute(first, batch);
      if (is_computed && in_batches.has_dropped_nan()) has_dropped_nan_ = true;
      for (std::uint64_t index = first; index < std::min(end, first + batch.size()); ++index) {
        if (is_unknown_ && value_.is_recurrence) return;
        store_element(layout_.type, elements_.data(), index,
                      is_computed ? batch[index - first] : bits_at(index, one_by_one));
      }
    }
    if (one_by_one.has_dropped_nan()) has_dropped_nan_ = true;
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
  return LetFiller(value, holds_any_integer, inputs).run();
}

}  // namespace cubin::data
