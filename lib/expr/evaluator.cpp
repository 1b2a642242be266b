// Types are static, so the tree is walked by two functions, integer() and real(), and no value carries a tag.
#include "expr/evaluator.hpp"

#include <cmath>

#include "numeric/elementary.hpp"
#include "numeric/rounding.hpp"
#include "numeric/summation.hpp"
#include "numeric/type_names.hpp"
#include "support/overloaded.hpp"

namespace cubin::expr {
namespace {

namespace elementary = numeric::elementary;
using numeric::Integer;
using numeric::Number;

Order order_of(const Number& left, const Number& right) {
  const std::partial_ordering ordering =
      std::visit(Overloaded{[](const Integer& a, double b) { return numeric::compare(a, b); },
                            [](double a, const Integer& b) { return 0 <=> numeric::compare(b, a); },
                            [](const auto& a, const auto& b) -> std::partial_ordering { return a <=> b; }},
                 left, right);
  if (std::is_lt(ordering)) return kLess;
  if (std::is_gt(ordering)) return kGreater;
  return std::is_eq(ordering) ? kEqual : kUnordered;
}

}  // namespace

bool is_true(const Number& number) { return numeric::to_double(number) != 0; }

Evaluator::Evaluator(const Expression& expression, std::span<const BufferView> buffers, const Deadline& deadline)
    : expression_(expression), buffers_(buffers), deadline_(deadline), locals_(expression.local_count) {}

template <typename Compute>
auto Evaluator::for_element(std::uint64_t index, const Compute& compute) {
  guessed_ = false;
  locals_[kFlatIndexSlot] = index;
  if (expression_.uses_axes) {
    const numeric::Layout& layout = *buffers_[*expression_.subject].layout;
    std::copy_n(layout.coordinates_of(index).begin(), layout.shape.size(), &locals_[kFirstAxisSlot]);
  }
  try {
    blamed_ = &expression_.root;
    count_step();
    return compute();
  } catch (const Error& error) {
    if (guessed_) throw Undecidable();
    const Formula& formula = expression_.formula;
    const Location where = blamed_ != nullptr ? formula.where_at(blamed_->offset) : formula.where();
    if (!expression_.subject) refuse_at(where, "{}", error.what());
    refuse_at(where, "computing {}: {}", buffers_[*expression_.subject].layout->element_name(index), error.what());
  }
}

std::optional<Number> Evaluator::value_at(std::uint64_t index) {
  const Number result = for_element(index, [this] { return number(expression_.root); });
  return guessed_ ? std::nullopt : std::optional(result);
}

std::uint64_t Evaluator::element_at(std::uint64_t index) {
  const numeric::ElementType type = buffers_[*expression_.subject].layout->type;
  return for_element(index, [&]() -> std::uint64_t {
    const Number result = number(expression_.root);
    blamed_ = nullptr;
    return guessed_ ? 0 : numeric::encode(type, result);
  });
}

void Evaluator::count_step() {
  constexpr std::uint32_t kStepsBetweenClockReads = 1024;
  if (++steps_ % kStepsBetweenClockReads == 0 && deadline_.has_passed()) refuse_time("took");
}

void Evaluator::refuse_time(std::string_view verb) {
  blamed_ = nullptr;
  refuse(
      "evaluating expressions {} more than the timeout of {} s; raise \"timeout\", or keep a repeated sum in a "
      "buffer of its own",
      verb, deadline_.allowance());
}

template <typename Value>
Value Evaluator::value(const Node& node) {
  if constexpr (std::is_same_v<Value, double>) {
    return real(node);
  } else {
    return integer(node);
  }
}

Number Evaluator::number(const Node& node) {
  return node.type == Type::real ? Number(real(node)) : Number(integer(node));
}

bool Evaluator::truth(const Node& node) { return node.type == Type::real ? real(node) != 0 : !integer(node).is_zero(); }

bool Evaluator::truth_of_term(const Node& node) {
  if (node.type == Type::integer) return truth(node);
  const double term = real(node);
  has_dropped_nan_ |= std::isnan(term);
  return term != 0;
}

/// As in Python, the earlier value stays unless the later is strictly better. That decides what NaN does.
template <typename Value>
void Evaluator::keep_better(Op op, Value& best, const Value& candidate) {
  if constexpr (std::is_same_v<Value, double>) has_dropped_nan_ |= !std::isnan(best) && std::isnan(candidate);
  if (op == Op::least || op == Op::least_over ? candidate < best : candidate > best) best = candidate;
}

/// The operations that give one of their operands.
template <typename Value>
Value Evaluator::choose(const Node& node) {
  if (node.op == Op::select) return value<Value>(node.operands[truth(node.operands[0]) ? 1 : 2]);
  Value chosen = value<Value>(node.operands[0]);
  if (node.op == Op::logical_and || node.op == Op::logical_or) {
    return (chosen != Value(0)) == (node.op == Op::logical_or) ? chosen : value<Value>(node.operands[1]);
  }
  for (const Node& operand : std::span(node.operands).subspan(1)) keep_better(node.op, chosen, value<Value>(operand));
  return chosen;
}

/// Gives `visit` the element node once for each iteration, until it returns false. Returns whether it got to the end.
template <typename Visit>
bool Evaluator::for_each(const Node& clause, const Visit& visit) {
  if (clause.op == Op::filter) return !truth(clause.operands[0]) || for_each(clause.operands[1], visit);
  return clause.op == Op::loop ? for_each_in(range_of(clause), clause, visit) : visit(clause);
}

template <typename Visit>
bool Evaluator::for_each_in(const Range& range, const Node& loop, const Visit& visit) {
  const auto& [start, stop, step] = range;
  for (Integer at = start; step.is_negative() ? at > stop : at < stop; at = at + step) {
    count_step();
    locals_[loop.slot] = at;
    if (!for_each(loop.operands[3], visit) || guessed_) return false;
  }
  return true;
}

Evaluator::Range Evaluator::range_of(const Node& loop) {
  const Range range{integer(loop.operands[0]), integer(loop.operands[1]), integer(loop.operands[2])};
  blamed_ = &loop.operands[2];
  if (range.step.is_zero()) refuse("the step of a range may not be 0");
  return range;
}

Evaluator::Range Evaluator::whole_range_of(const Node& loop) {
  const Range range = range_of(loop);
  const double count = (range.stop.to_double() - range.start.to_double()) / range.step.to_double();
  if (count > kMostStepsPerSecond * deadline_.allowance()) refuse_time("would take");
  return range;
}

double Evaluator::sum_of_reals(const Node& loop) {
  const auto [start, stop, step] = whole_range_of(loop);
  Integer left = -floor_divide(start - stop, step);
  const Integer run = numeric::run_length(std::clamp<Integer>(left, 0, ~std::uint64_t{0}).wrapped());
  double total = 0;
  for (Integer first = start; left > 0; left = left - run) {
    const Integer end = left > run ? first + run * step : stop;
    double part = 0;
    const bool goes_on = for_each_in({first, end, step}, loop, [&](const Node& element) {
      part += real(element);
      return true;
    });
    total += part;
    if (!goes_on) break;
    first = end;
  }
  return total;
}

Integer Evaluator::sum_of_integers(const Node& sum) {
  Integer total = 0;
  for_each_in(whole_range_of(sum.operands[0]), sum.operands[0], [&](const Node& element) {
    const Integer term = integer(element);
    blamed_ = &sum;
    total = total + term;
    return true;
  });
  return total;
}

template <typename Value>
Value Evaluator::extreme(const Node& node) {
  std::optional<Value> best;
  for_each_in(whole_range_of(node.operands[0]), node.operands[0], [&](const Node& element) {
    const auto candidate = value<Value>(element);
    if (!best) best = candidate;
    keep_better(node.op, *best, candidate);
    return true;
  });
  blamed_ = &node;
  if (!best) refuse("{} of an empty range has no value", node.op == Op::least_over ? "min" : "max");
  return *best;
}

Integer Evaluator::integer(const Node& node) {
  switch (node.op) {
    case Op::constant: return std::get<Integer>(node.value);
    case Op::local: return locals_[node.slot];
    case Op::read_initial:
    case Op::read_final: return numeric::decode_integer(node.element, read(node));
    case Op::address: {
      const BufferView& buffer = buffers_[node.slot];
      return buffer.address +
             index_below(node.operands[0], buffer.layout->count + 1, node, 0) * size_of(buffer.layout->type);
    }
    case Op::truncate:
    case Op::floor:
    case Op::ceil:
    case Op::cast:
    case Op::to_bits: return integer_conversion(node);
    case Op::negate: return -integer(node.operands[0]);
    case Op::absolute: return {integer(node.operands[0]).magnitude(), false};
    case Op::is_nan: return std::isnan(real(node.operands[0]));
    case Op::compare: return compare(node);
    case Op::logical_not: return !truth(node.operands[0]);
    case Op::logical_and:
    case Op::logical_or:
    case Op::select:
    case Op::least:
    case Op::greatest: return choose<Integer>(node);
    case Op::sum_over: return sum_of_integers(node);
    case Op::least_over:
    case Op::greatest_over: return extreme<Integer>(node);
    case Op::all_over:
      return for_each(node.operands[0], [this](const Node& element) { return truth_of_term(element); });
    case Op::any_over:
      return !for_each(node.operands[0], [this](const Node& element) { return !truth_of_term(element); });
    default: return integer_arithmetic(node);
  }
}

Integer Evaluator::integer_arithmetic(const Node& node) {
  const Integer a = integer(node.operands[0]);
  const Integer b = node.op == Op::invert ? 0 : integer(node.operands[1]);
  blamed_ = &node;
  switch (node.op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::floor_divide: return floor_divide(a, b);
    case Op::remainder: return floor_remainder(a, b);
    case Op::power: return power(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return a << b;
    case Op::shift_right: return a >> b;
    case Op::invert: return ~a;
    default: throw std::logic_error("an integer node has a real operation");
  }
}

Integer Evaluator::integer_conversion(const Node& node) {
  if (node.op == Op::to_bits) return numeric::encode(node.element, number(node.operands[0]));
  if (node.op == Op::cast) {
    return numeric::decode_integer(node.element,
                                   integer(node.operands[0]).wrapped() & numeric::low_bits(width_of(node.element)));
  }
  const double operand = real(node.operands[0]);
  blamed_ = &node;
  if (node.op == Op::truncate) return Integer::truncating(operand);
  return Integer::truncating(node.op == Op::floor ? std::floor(operand) : std::ceil(operand));
}

double Evaluator::real(const Node& node) {
  switch (node.op) {
    case Op::constant: return std::get<double>(node.value);
    case Op::read_initial:
    case Op::read_final: return numeric::decode_float(node.element, read(node));
    case Op::to_real: return integer(node.operands[0]).to_double();
    case Op::cast:
    case Op::from_bits: return real_conversion(node);
    case Op::negate: return -real(node.operands[0]);
    case Op::absolute: return std::fabs(real(node.operands[0]));
    case Op::sqrt: return std::sqrt(real(node.operands[0]));
    case Op::exp: return elementary::exp(real(node.operands[0]));
    case Op::exp2: return elementary::exp2(real(node.operands[0]));
    case Op::log: return elementary::log(real(node.operands[0]));
    case Op::log2: return elementary::log2(real(node.operands[0]));
    case Op::sin: return elementary::sin(real(node.operands[0]));
    case Op::cos: return elementary::cos(real(node.operands[0]));
    case Op::tanh: return elementary::tanh(real(node.operands[0]));
    case Op::erf: return elementary::erf(real(node.operands[0]));
    case Op::logical_and:
    case Op::logical_or:
    case Op::select:
    case Op::least:
    case Op::greatest: return choose<double>(node);
    case Op::sum_over: return sum_of_reals(node.operands[0]);
    case Op::least_over:
    case Op::greatest_over: return extreme<double>(node);
    default: return real_arithmetic(node);
  }
}

double Evaluator::real_arithmetic(const Node& node) {
  if (node.operands[0].type == Type::integer) {  // Only `/` makes a real of integers.
    const Integer dividend = integer(node.operands[0]);
    const Integer divisor = integer(node.operands[1]);
    blamed_ = &node;
    return true_divide(dividend, divisor);
  }
  const double a = real(node.operands[0]);
  const double b = real(node.operands[1]);
  switch (node.op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::floor_divide: return elementary::floor_divide(a, b);
    case Op::remainder: return elementary::floor_remainder(a, b);
    case Op::power: return elementary::pow(a, b);
    default: throw std::logic_error("a real node has an integer operation");
  }
}

double Evaluator::real_conversion(const Node& node) {
  if (node.op == Op::cast)
    return numeric::decode_float(node.element, numeric::encode(node.element, number(node.operands[0])));
  // Negative values are the same bits, read from a buffer of signed integers.
  const Integer bits = integer(node.operands[0]);
  const std::uint64_t mask = numeric::low_bits(width_of(node.element));
  blamed_ = &node;
  if (bits > mask || bits < -Integer(top_bit(node.element))) {
    refuse("{} has more than the {} bits of {}", bits.text(), width_of(node.element), name_of(node.element));
  }
  return numeric::decode_float(node.element, bits.wrapped() & mask);
}

bool Evaluator::compare(const Node& node) {
  Number left = number(node.operands[0]);
  for (const Node& link : std::span(node.operands).subspan(1)) {
    const Number right = number(link.operands[0]);
    const Order order = order_of(left, right);
    has_dropped_nan_ |= order == kUnordered && is_ordering(link);
    if ((order & link.slot) == 0) return false;
    left = right;
  }
  return true;
}

std::uint64_t Evaluator::read(const Node& node) {
  const BufferView& buffer = buffers_[node.slot];
  const numeric::Layout& layout = *buffer.layout;
  std::uint64_t index = 0;
  for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
    const std::uint64_t size = node.operands.size() == 1 ? layout.count : layout.shape[axis];
    index = index * size + index_below(node.operands[axis], size, node, axis);
  }
  const std::uint8_t* const contents = node.op == Op::read_final ? buffer.final : buffer.initial;
  if (contents == nullptr) {
    guessed_ = true;
    return is_float(node.element) ? numeric::encode_float(node.element, 1) : 1;
  }
  if (node.op == Op::read_final && buffer.unwritten != nullptr && buffer.unwritten[index] != 0) {
    throw UnwrittenRead(node.slot, index);
  }
  return numeric::load_element(node.element, contents, index);
}

std::uint64_t Evaluator::index_below(const Node& operand, std::uint64_t limit, const Node& reader, std::size_t axis) {
  const Integer index = operand.op == Op::local ? locals_[operand.slot] : integer(operand);
  if (index.is_index_below(limit)) [[likely]]
    return index.wrapped();
  const numeric::Layout& layout = *buffers_[reader.slot].layout;
  blamed_ = &reader;
  if (reader.operands.size() == 1) {
    refuse("index {} is outside {}, which has {}", index.text(), layout.name, counted(layout.count, "element"));
  }
  refuse("index {} is outside axis {} of {}, whose shape is [{}]", index.text(), axis, layout.name,
         joined(layout.shape, ", "));
}

}  // namespace cubin::expr
