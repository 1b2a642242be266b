#include "expr/batch_evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "numeric/elementary.hpp"
#include "numeric/rounding.hpp"
#include "numeric/summation.hpp"

namespace cubin::expr {
namespace {

// Below this, sums are exact and the floor of a rounded quotient is that of the exact one.
constexpr double kIntegerLimit = 0x1p50;

bool is_applicable(const Node& node) {
  switch (node.op) {
    case Op::constant:
    case Op::local:
    case Op::read_initial:
    case Op::read_final:
    case Op::to_real:
    case Op::negate:
    case Op::absolute:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::sqrt:
    case Op::exp:
    case Op::sum_over:
    case Op::loop: break;
    case Op::divide:
      if (node.operands[0].type == Type::integer) return false;
      break;
    case Op::floor_divide:
    case Op::remainder:
      if (node.type == Type::real) return false;
      break;
    default: return false;
  }
  return std::all_of(node.operands.begin(), node.operands.end(), is_applicable);
}

/// The result may be one of the sources.
template <typename Values, typename Operation, typename... Sources>
[[gnu::always_inline]] inline void map_into(Values& result, const Operation& operation, const Sources&... sources) {
#pragma omp simd
  for (std::size_t lane = 0; lane < BatchEvaluator::kSize; ++lane) result[lane] = operation(sources[lane]...);
}

/// Whether all are from `least` to `greatest`. Gathering sign bits vectorises where comparisons do not.
template <typename Values>
bool are_within(const Values& values, double least, double greatest) {
  std::uint64_t signs = 0;
#pragma GCC unroll 8
  for (const double value : values)
    signs |= std::bit_cast<std::uint64_t>(value + (0.5 - least)) | std::bit_cast<std::uint64_t>(greatest + 0.5 - value);
  return signs >> 63 == 0;
}

}  // namespace

BatchEvaluator::BatchEvaluator(const Expression& expression, std::span<const BufferView> buffers,
                               const Deadline& deadline)
    : expression_(expression),
      buffers_(buffers),
      deadline_(deadline),
      locals_(expression.local_count),
      is_applicable_(is_applicable(expression.root)) {}

bool BatchEvaluator::compute(std::uint64_t first, Elements& elements) {
  const numeric::Layout& layout = *buffers_[expression_.subject.value()].layout;
  if (!is_applicable_ || static_cast<double>(layout.count) > kIntegerLimit || deadline_.has_passed()) return false;
  for (std::size_t lane = 0; lane < kSize; ++lane) {
    const std::uint64_t index = std::min(first + lane, layout.count - 1);
    locals_[kFlatIndexSlot][lane] = static_cast<double>(static_cast<std::int64_t>(index));
    if (!expression_.uses_axes) continue;
    const numeric::Coordinates coordinates = layout.coordinates_of(index);
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis)
      locals_[kFirstAxisSlot + axis][lane] = static_cast<double>(coordinates[axis]);
  }
  gave_up_ = false;
  Values scratch;
  const Values& values = evaluate(expression_.root, scratch);
  if (gave_up_) return false;

  if (is_float(layout.type)) {
    const double zero = expression_.root.type == Type::integer ? 0.0 : -0.0;  // Adding 0 turns an integer's -0 into 0.
    for (std::size_t lane = 0; lane < kSize; ++lane) elements[lane] = encode_float(layout.type, values[lane] + zero);
    return true;
  }
  const double least = std::max(least_of(layout.type).to_double(), -kIntegerLimit);
  const double greatest = std::min(greatest_of(layout.type).to_double(), kIntegerLimit);
  if (expression_.root.type == Type::real || !are_within(values, least, greatest)) return false;
  for (std::size_t lane = 0; lane < kSize; ++lane) {
    elements[lane] =
        static_cast<std::uint64_t>(static_cast<std::int64_t>(values[lane])) & numeric::low_bits(width_of(layout.type));
  }
  return true;
}

void BatchEvaluator::require_small(const Values& integers) {
  gave_up_ |= !are_within(integers, -kIntegerLimit, kIntegerLimit);
}

const BatchEvaluator::Values& BatchEvaluator::evaluate(const Node& node, Values& scratch) {
  if (node.op == Op::local) return locals_[node.slot];
  if (node.op == Op::constant) {
    scratch.fill(numeric::to_double(node.value));
  } else if (node.op == Op::read_initial || node.op == Op::read_final) {
    read(node, scratch);
  } else if (node.op == Op::sum_over) {
    sum(node.operands[0], scratch);
  } else if (node.operands.size() == 1) {
    evaluate_unary(node, scratch);
  } else {
    evaluate_binary(node, scratch);
  }
  if (node.type == Type::integer) require_small(scratch);
  return scratch;
}

void BatchEvaluator::evaluate_unary(const Node& node, Values& result) {
  const Values& operand = evaluate(node.operands[0], result);
  switch (node.op) {
    case Op::negate: return map_into(result, std::negate<>(), operand);
    case Op::absolute:
      return map_into(
          result, [](double a) { return std::fabs(a); }, operand);
    case Op::sqrt:
      return map_into(
          result, [](double a) { return std::sqrt(a); }, operand);
    case Op::exp: return map_into(result, numeric::elementary::exp, operand);
    default:
      return map_into(
          result, [](double a) { return a + 0.0; }, operand);  // An integer has no -0.
  }
}

void BatchEvaluator::evaluate_binary(const Node& node, Values& result) {
  Values scratch;
  const Values& left = evaluate(node.operands[0], result);
  const Values& right = evaluate(node.operands[1], scratch);
  switch (node.op) {
    case Op::add: return map_into(result, std::plus<>(), left, right);
    case Op::subtract: return map_into(result, std::minus<>(), left, right);
    case Op::multiply: return map_into(result, std::multiplies<>(), left, right);
    case Op::divide: return map_into(result, std::divides<>(), left, right);
    default: break;
  }
  gave_up_ |= std::find(right.begin(), right.end(), 0.0) != right.end();
  if (node.op == Op::floor_divide)
    return map_into(
        result, [](double a, double b) { return std::floor(a / b); }, left, right);
  map_into(
      result, [](double a, double b) { return a - b * std::floor(a / b); }, left, right);
}

void BatchEvaluator::read(const Node& node, Values& result) {
  const BufferView& buffer = buffers_[node.slot];
  const std::uint8_t* const contents = node.op == Op::read_final ? buffer.final : buffer.initial;
  gave_up_ |= contents == nullptr || (node.op == Op::read_final && buffer.unwritten != nullptr);
  Values flat_scratch;
  const Values* flat = nullptr;
  for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
    const auto size =
        static_cast<double>(node.operands.size() == 1 ? buffer.layout->count : buffer.layout->shape[axis]);
    const Values& indexes = evaluate(node.operands[axis], axis == 0 ? flat_scratch : result);
    gave_up_ |= !are_within(indexes, 0, size - 1);
    if (axis != 0)
      map_into(
          flat_scratch, [size](double outer, double index) { return outer * size + index; }, *flat, indexes);
    flat = axis == 0 ? &indexes : &flat_scratch;
  }
  if (gave_up_) return;
  if (const numeric::ElementType type = node.element; type != numeric::ElementType::f32) {
    return map_into(
        result,
        [&](double index) {
          const std::uint64_t bits =
              load_element(type, contents, static_cast<std::uint64_t>(static_cast<std::int64_t>(index)));
          return is_float(type) ? decode_float(type, bits) : decode_integer(type, bits).to_double();
        },
        *flat);
  }
  map_into(
      result,
      [contents](double index) {  // The usual type, without a choice in the loop.
        float value = 0;
        std::memcpy(&value, contents + sizeof value * static_cast<std::size_t>(static_cast<std::int64_t>(index)),
                    sizeof value);
        return double{value};
      },
      *flat);
}

void BatchEvaluator::sum(const Node& loop, Values& total) {
  const auto [start, stop, step] = range_of(loop);
  const auto count = static_cast<std::uint64_t>(std::max<std::int64_t>(0, stop - start + step - 1) / step);
  const auto stride = static_cast<std::int64_t>(std::min(count, numeric::run_length(count))) * step;
  gave_up_ |= static_cast<double>(count) > kMostStepsPerSecond * deadline_.allowance();
  total.fill(0);
  for (std::int64_t first = start; first < stop && !gave_up_; first += stride) {
    Values part{};
    accumulate(loop, {first, std::min(stop, first + stride), step}, part);
    map_into(total, std::plus<>(), total, part);
    if (loop.type == Type::integer) require_small(total);
  }
}

void BatchEvaluator::accumulate(const Node& clause, Values& total) {
  if (clause.op == Op::loop) return accumulate(clause, range_of(clause), total);
  Values scratch;
  map_into(total, std::plus<>(), total, evaluate(clause, scratch));
  if (clause.type == Type::integer) require_small(total);
}

void BatchEvaluator::accumulate(const Node& loop, Range range, Values& total) {
  for (std::int64_t at = range.start; at < range.stop && !gave_up_; at += range.step) {
    constexpr std::uint32_t kStepsBetweenClockReads = 256;
    if (++steps_ % kStepsBetweenClockReads == 0) gave_up_ = deadline_.has_passed();
    locals_[loop.slot].fill(static_cast<double>(at));
    accumulate(loop.operands[3], total);
  }
}

BatchEvaluator::Range BatchEvaluator::range_of(const Node& loop) {
  const auto bound = [&](std::size_t operand) {
    Values scratch;
    const Values& values = evaluate(loop.operands[operand], scratch);
    gave_up_ |= !are_within(values, values[0], values[0]);
    return gave_up_ ? 0 : static_cast<std::int64_t>(values[0]);
  };
  const Range range{bound(0), bound(1), bound(2)};
  gave_up_ |= range.step <= 0;
  return gave_up_ ? Range() : range;
}

}  // namespace cubin::expr
