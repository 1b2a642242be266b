// The tree walk behind both of the host's evaluators.
//
// It works as a warp does. Each lane computes one element, and a node is evaluated for all lanes at once, in a vector
// loop (lanes.hpp). A mask tells which lanes are active: the two sides of an `if` run under complementary masks, and a
// lane leaves a loop when its own range ends or its `all` or `any` is decided. Inactive lanes read no buffer and report
// no error, so `x[i - 1] if i > 0 else 0` is safe.
//
// A node is uniform if it reads no variable that differs between lanes, as `a[i0, k]` is within a row. Only the first
// active lane, the leader, evaluates such a node, and the others copy its value.
//
// If few lanes run a long loop, they take turns, and in each turn the lanes compute consecutive terms instead.
//
// With Int64Arithmetic, any problem only sets `has_stopped`. With ExactArithmetic and one lane, it throws an Error, and
// `has_stopped` means that the result depends on buffer contents that are not known.
#pragma once

#include <span>
#include <utility>

#include "expr/buffer_view.hpp"
#include "expr/exact_arithmetic.hpp"
#include "expr/expression.hpp"
#include "expr/failures.hpp"
#include "expr/lanes.hpp"
#include "numeric/constant_type.hpp"
#include "numeric/summation.hpp"
#include "support/deadline.hpp"

namespace cubin::expr {

template <typename Math, std::size_t LaneCount>
class Interpreter {
 public:
  using Int = typename Math::Int;
  template <typename Value>
  using Lanes = std::array<Value, LaneCount>;

  /// A node's value in each lane. The node's type tells which array holds them.
  struct Values {
    Lanes<Int> integers;
    Lanes<double> reals;
  };

  Interpreter(const Expression& bound, std::span<const BufferView> buffers, const Deadline& limit)
      : expression(bound), deadline(limit), buffers_(buffers), locals_(bound.local_count) {}

  /// Evaluates element `first + lane` in each active lane, and calls `consume` with the lanes.
  template <typename Consume>
  void run(Uint64 first, LaneMask mask, const Consume& consume) {
    set_indexes(first);
    math.has_stopped = false;
    count_step();
    with_values(expression.root, mask, [&](const auto& values) {
      blamed = nullptr;
      consume(values);
    });
  }

  [[nodiscard]] const numeric::Layout& subject() const { return *buffers_[expression.subject.value()].layout; }

  [[nodiscard]] const Int& local(std::size_t slot) const { return locals_[slot].integers[0]; }

  const Expression& expression;
  const Deadline& deadline;
  Math math;
  const Node* blamed = nullptr;  ///< Where an Error belongs; null is the whole formula. Set before what may throw.
  bool is_out_of_time = false;

 private:
  static constexpr bool kIsExact = std::is_same_v<Math, ExactArithmetic>;

  template <typename Value>
  static auto& lanes_of(auto& values) {
    if constexpr (kIsReal<Value>) {
      return values.reals;
    } else {
      return values.integers;
    }
  }

  template <typename Visit>
  static auto visit_lanes(Type type, const Values& values, const Visit& visit) {
    return type == Type::real ? visit(values.reals) : visit(values.integers);
  }

  template <typename Value>
  static void fill(Values& result, Value value) {
    assign_all(lanes_of<Value>(result), [value](std::size_t) { return value; });
  }

  static void count_up(Values& result, Uint64 first) {
    assign_all(result.integers, [first](std::size_t lane) { return Int(first + lane); });
  }

  /// Copies the lanes of the mask, and keeps the others.
  template <typename Value>
  static void blend(Values& result, LaneMask mask, const Lanes<Value>& from) {
    Lanes<Value>& into = lanes_of<Value>(result);
    assign_all(into, [&into, &from, mask](std::size_t lane) {
      const Value kept = into[lane];
      const Value taken = from[lane];
      return is_active(mask, lane) ? taken : kept;
    });
  }

  static LaneMask true_lanes(Type type, const Values& values, LaneMask mask) {
    return visit_lanes(type, values, [mask](const auto& lanes) {
      return lanes_where<LaneCount>(mask, [&lanes](std::size_t lane) { return lanes[lane] != 0; });
    });
  }

  static bool takes_reals(const Node& node) { return node.operands[0].type == Type::real; }
  [[nodiscard]] bool is_uniform(LocalSet locals) const { return LaneCount > 1 && (locals & varying_) == 0; }

  void set_indexes(Uint64 first) {
    first_ = first;
    varying_ = ~LocalSet{0};
    count_up(locals_[kFlatIndexSlot], first);
    if (!expression.uses_axes || subject().shape.empty()) return;
    const std::vector<Uint64>& shape = subject().shape;
    const std::size_t last = shape.size() - 1;
    numeric::Coordinates at = subject().coordinates_of(first);
    if (at[last] + LaneCount <= shape[last]) {  // The lanes share a row.
      for (std::size_t axis = 0; axis < last; ++axis) {
        fill(locals_[kFirstAxisSlot + axis], Int(at[axis]));
        varying_ &= ~local_bit(kFirstAxisSlot + axis);
      }
      return count_up(locals_[kFirstAxisSlot + last], at[last]);
    }
    for (std::size_t lane = 0; lane < LaneCount; ++lane) {
      for (std::size_t axis = 0; axis <= last; ++axis) locals_[kFirstAxisSlot + axis].integers[lane] = Int(at[axis]);
      for (std::size_t axis = last; ++at[axis] == shape[axis] && axis != 0; --axis) at[axis] = 0;
    }
  }

  /// Evaluates a node of either type, and calls `visit` with its lanes.
  template <typename Visit>
  auto with_values(const Node& node, LaneMask mask, const Visit& visit) {
    Values scratch;
    return visit_lanes(node.type, values_of(node, mask, scratch), visit);
  }

  /// Returns `scratch`, or a local variable, which need not be copied.
  const Values& values_of(const Node& node, LaneMask mask, Values& scratch) {
    if (node.op == Op::local) return locals_[node.slot];
    evaluate(node, mask, scratch);
    return scratch;
  }

  LaneMask true_lanes(const Node& node, LaneMask mask) {
    Values scratch;
    return true_lanes(node.type, values_of(node, mask, scratch), mask);
  }

  /// The mask must not be empty. The cases are kept out of line, so that each level of recursion has only the scratch
  /// space that it needs.
  void evaluate(const Node& node, LaneMask mask, Values& result) {
    if (is_uniform(node.locals) && mask != leader_of(mask) && node.op != Op::constant) {
      evaluate(node, leader_of(mask), result);
      return visit_lanes(node.type, result, [&](const auto& lanes) { fill(result, lanes[first_lane(mask)]); });
    }
    switch (node.op) {
#define CUBIN_CASE(name, spelling, arity, ...)                                             \
  case Op::name:                                                                           \
    return takes_reals(node) ? apply_operator<Op::name, arity, double>(node, mask, result) \
                             : apply_operator<Op::name, arity, Int>(node, mask, result);
      CUBIN_OPERATORS(CUBIN_CASE)
#undef CUBIN_CASE
      case Op::constant: return broadcast(node.value, result);
      case Op::local: return void(result.integers = locals_[node.slot].integers);
      case Op::read_initial:
      case Op::read_final: return read(node, mask, result);
      case Op::address: return take_address(node, mask, result);
      case Op::compare: return compare_chain(node, mask, result);
      case Op::logical_and:
      case Op::logical_or: return short_circuit(node, mask, result);
      case Op::select: return select(node, mask, result);
      case Op::sum_over: return reduce<Op::sum_over>(node, mask, result);
      case Op::min_over: return reduce<Op::min_over>(node, mask, result);
      case Op::max_over: return reduce<Op::max_over>(node, mask, result);
      case Op::all_over: return reduce<Op::all_over>(node, mask, result);
      case Op::any_over: return reduce<Op::any_over>(node, mask, result);
      case Op::link:
      case Op::loop:
      case Op::filter: throw std::logic_error("a part of a comparison or a generator has no value of its own");
    }
  }

  /// Changes only the lanes of the mask, which may be empty.
  void evaluate_into(const Node& node, LaneMask mask, Values& result) {
    if (mask != 0) with_values(node, mask, [&](const auto& values) { blend(result, mask, values); });
  }

  /// A row of the operator table. With more than two operands, as `min` may have, it folds from the left.
  template <Op Operator, int Arity, typename Operand>
  [[gnu::noinline]] void apply_operator(const Node& node, LaneMask mask, Values& result) {
    // Undefined and Unchanged are empty, and no node has such operands.
    if constexpr (!std::is_empty_v<decltype(operate<Operator>(math, {}, Operand()))>) {
      const Lanes<Operand>* a = &lanes_of<Operand>(values_of(node.operands[0], mask, result));
      for (std::size_t next = Arity - 1; next < node.operands.size(); ++next) {
        Values scratch;
        const Lanes<Operand>& b = Arity == 1 ? *a : lanes_of<Operand>(values_of(node.operands[next], mask, scratch));
        blamed = &node;
        apply_to_lanes<Operator>(node.element, *a, b, mask, result);
        a = &lanes_of<Operand>(result);
      }
    }
  }

  template <Op Operator, typename Operand>
  void apply_to_lanes(ElementType type, const Lanes<Operand>& a, const Lanes<Operand>& b, LaneMask mask,
                      Values& result) {
    const auto apply = [&](auto& arithmetic, auto element) {
      assign(
          lanes_of<decltype(operate<Operator>(math, {}, a[0]))>(result), mask, arithmetic,
          [&a, &b, element](auto& own, std::size_t lane) { return operate<Operator>(own, element, a[lane], b[lane]); });
    };
    constexpr bool kHasShortForm = Operator == Op::multiply || Operator == Op::divide || Operator == Op::to_real ||
                                   Operator == Op::floor_divide || Operator == Op::remainder;
    if constexpr (std::is_same_v<Operand, Int64> && kHasShortForm) {
      const auto is_short = [&a, &b](std::size_t lane) { return ShortArithmetic::takes(a[lane], b[lane]); };
      if (ShortArithmetic arithmetic; lanes_where<LaneCount>(mask, is_short) == mask) {
        apply(arithmetic, type);
        math.require(!arithmetic.has_stopped);
        return;
      }
    }
    if constexpr (!kIsExact && kIsReal<Operand> && Operator == Op::float_cast) {
      numeric::with_constant_type(type, [&](auto constant) { apply(math, constant); });
    } else if constexpr (!kIsExact && (Operator == Op::sin || Operator == Op::cos || Operator == Op::erf)) {
      apply_with_rare_branch<Operator>(a, mask, result.reals);
    } else {
      apply(math, type);
    }
  }

  /// For a function whose branch for large operands does not vectorise. Lanes that need it are computed one by one.
  template <Op Operator>
  void apply_with_rare_branch(const Lanes<double> a, LaneMask mask, Lanes<double>& result) {
    constexpr double kLimit = Operator == Op::erf ? elementary::kErfSeriesLimit : elementary::kLargestPortableAngle;
    const auto is_usual = [&a](std::size_t lane) { return fabs(a[lane]) < kLimit; };
    assign(result, mask, math, [&a, is_usual](Math& own, std::size_t lane) {
      return is_usual(lane) ? operate<Operator>(own, {}, a[lane]) : 0;
    });
    for_each_lane(mask & ~lanes_where<LaneCount>(mask, is_usual),
                  [&](std::size_t lane) { result[lane] = operate<Operator>(math, {}, a[lane]); });
  }

  [[gnu::noinline]] void broadcast(const numeric::Number& number, Values& result) {
    if (const auto* const real = std::get_if<double>(&number)) return fill(result, *real);
    const auto& exact = std::get<numeric::Integer>(number);
    Int value = Int(exact.wrapped());
    if constexpr (kIsExact) value = exact;
    if constexpr (!kIsExact) math.require(exact == value);
    fill(result, value);
  }

  [[gnu::noinline]] void read(const Node& node, LaneMask mask, Values& result) {
    const BufferView& buffer = buffers_[node.slot];
    const Lanes<Uint64> indexes = flat_indexes(node, mask, buffer.layout->count, result);
    const std::uint8_t* const contents = node.op == Op::read_final ? buffer.final : buffer.initial;
    if (expression.is_recurrence && node.slot == expression.subject) require_earlier(node, mask, indexes);
    if (kIsExact && contents == nullptr && buffer.reader != nullptr)
      return broadcast(buffer.reader->read(node.op == Op::read_final, indexes[0]), result);
    if (!math.require(contents != nullptr) || (!kIsExact && math.has_stopped))
      return broadcast(is_float(node.element) ? numeric::Number(1.0) : numeric::Integer(1), result);  // A placeholder.

    if (node.op == Op::read_final && buffer.unwritten != nullptr) {
      for_each_lane(mask, [&](std::size_t lane) {
        if (kIsExact && buffer.unwritten[indexes[lane]] != 0) throw UnwrittenRead(node.slot, indexes[lane]);
        math.require(buffer.unwritten[indexes[lane]] == 0);
      });
    }
    const Lanes<Uint64> bits = load(*buffer.layout, contents, indexes, mask);
    numeric::with_constant_type(node.element, [&](auto type) {
      if (is_float(type))
        return assign_all(result.reals, [&bits, type](std::size_t lane) { return decode_float(type, bits[lane]); });
      assign(result.integers, mask, math,
             [&bits, type](Math& own, std::size_t lane) { return own.decode(type, bits[lane]); });
    });
  }

  /// The bits of the elements at these indexes.
  static Lanes<Uint64> load(const numeric::Layout& layout, const std::uint8_t* contents, const Lanes<Uint64>& indexes,
                            LaneMask mask) {
    const Uint64 leading = indexes[first_lane(mask)];
    const Uint64 start = leading - first_lane(mask);
    const bool is_contiguous = start <= leading && start + LaneCount <= layout.count &&
                               lanes_where<LaneCount>(mask, [&indexes, start](std::size_t lane) {
                                 return indexes[lane] == start + lane;
                               }) == mask;
    Lanes<Uint64> bits;
    numeric::with_constant_size(layout.type, [&](auto type) {
      if (is_contiguous)
        return assign_all(bits, [=](std::size_t lane) { return load_element(type, contents, start + lane); });
      assign_all(bits, [&indexes, mask, leading](std::size_t lane) {
        const Uint64 own = indexes[lane];
        return is_active(mask, lane) ? own : leading;
      });
      for (Uint64& each : bits) each = load_element(type, contents, each);
    });
    return bits;
  }

  /// A recurrence has only the elements before the first that is being computed.
  void require_earlier(const Node& node, LaneMask mask, const Lanes<Uint64>& indexes) {
    if (lanes_where<LaneCount>(mask, [&](std::size_t lane) { return indexes[lane] >= first_; }) != 0)
      fail(&node, [&] { return describe_later_read(subject(), indexes[0]); });
  }

  [[gnu::noinline]] void take_address(const Node& node, LaneMask mask, Values& result) {
    const BufferView& buffer = buffers_[node.slot];
    const Lanes<Uint64> indexes = flat_indexes(node, mask, buffer.layout->count + 1, result);
    assign(result.integers, mask, math, [&](Math& own, std::size_t lane) {
      return own.decode(ElementType::u64, buffer.address + indexes[lane] * size_of(buffer.layout->type));
    });
  }

  /// Evaluates and checks the indexes of a read or an address. A single index must be below `flat_limit`.
  Lanes<Uint64> flat_indexes(const Node& node, LaneMask mask, Uint64 flat_limit, Values& scratch) {
    const numeric::Layout& layout = *buffers_[node.slot].layout;
    Lanes<Uint64> flat;
    flat[0] = 0;  // gcc cannot tell that there is always an index.
    for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
      const Uint64 size = node.operands.size() == 1 ? flat_limit : layout.shape[axis];
      const Lanes<Int>& indexes = values_of(node.operands[axis], mask, scratch).integers;
      const auto is_inside = [&indexes, size](std::size_t lane) { return Math::is_index_below(indexes[lane], size); };
      if (lanes_where<LaneCount>(mask, is_inside) != mask)
        fail(&node, [&] { return describe_bad_index(layout, node, axis, indexes[0]); });
      if (axis == 0) {
        assign_all(flat, [&indexes](std::size_t lane) { return Math::wrapped(indexes[lane]); });
      } else {
        assign_all(flat, [&flat, &indexes, size](std::size_t lane) {
          return flat[lane] * size + Math::wrapped(indexes[lane]);
        });
      }
    }
    return flat;
  }

  [[gnu::noinline]] void compare_chain(const Node& node, LaneMask mask, Values& result) {
    std::array<Values, 2> scratch;  // For the two sides of a link, in turns.
    const Values* left = &values_of(node.operands[0], mask, scratch[0]);
    Type left_type = node.operands[0].type;
    LaneMask holding = mask;
    for (std::size_t side = 1; side < node.operands.size() && holding != 0; ++side) {
      const Node& link = node.operands[side];
      const Values& right = values_of(link.operands[0], holding, scratch[side % 2]);
      visit_lanes(left_type, *left, [&, accepted = static_cast<unsigned>(link.slot)](const auto& a) {
        visit_lanes(link.operands[0].type, right, [&](const auto& b) {
          assign(result.integers, holding, math, [&a, &b, accepted](Math& own, std::size_t lane) {
            return Int(compare(own, accepted, a[lane], b[lane]));
          });
        });
      });
      holding = true_lanes(Type::integer, result, holding);
      left = &right;
      left_type = link.operands[0].type;
    }
    if (node.operands.size() > 2)
      assign_all(result.integers, [holding](std::size_t lane) { return Int(is_active(holding, lane)); });
  }

  [[gnu::noinline]] void short_circuit(const Node& node, LaneMask mask, Values& result) {
    evaluate(node.operands[0], mask, result);
    const LaneMask holding = true_lanes(node.type, result, mask);
    evaluate_into(node.operands[1], node.op == Op::logical_and ? holding : mask & ~holding, result);
  }

  [[gnu::noinline]] void select(const Node& node, LaneMask mask, Values& result) {
    const LaneMask chosen = true_lanes(node.operands[0], mask);
    if (chosen == 0) return evaluate(node.operands[2], mask, result);
    evaluate(node.operands[1], chosen, result);
    evaluate_into(node.operands[2], mask & ~chosen, result);
  }

  /// A loop's step and number of iterations, in each lane. If the range is uniform, only the leader counts iterations.
  struct Range {
    Lanes<Int> step;
    Lanes<Uint64> length;
    LaneMask leader = 0;  ///< 0 if the range is not uniform.

    [[nodiscard]] LaneMask counting_for(LaneMask lanes) const { return leader != 0 ? leader : lanes; }
    [[nodiscard]] LaneMask counted_by(LaneMask lanes) const { return leader != 0 && lanes != 0 ? ~LaneMask{0} : lanes; }
    [[nodiscard]] Uint64 length_in(std::size_t lane) const { return length[leader != 0 ? first_lane(leader) : lane]; }
  };

  template <Op Reduction>
  void reduce(const Node& node, LaneMask mask, Values& result) {
    if (takes_reals(node)) return reduce_with<Accumulator<Reduction, double>>(node, mask, result);
    reduce_with<Accumulator<Reduction, Int>>(node, mask, result);
  }

  template <typename Total>
  [[gnu::noinline]] void reduce_with(const Node& node, LaneMask mask, Values& result) {
    const Node& loop = node.operands[0];
    Range range = enter_loop(loop, mask);
    Lanes<Uint64> left;
    Lanes<Uint64> run_length;  // Only a rounded sum has more than one run.
    const auto most_steps = static_cast<Uint64>(std::min(kMostStepsPerSecond * deadline.allowance(), 0x1p63));
    for_each_lane(range.counting_for(mask), [&](std::size_t lane) {
      left[lane] = range.length[lane];
      run_length[lane] = Total::kIsRounded ? numeric::run_length(left[lane]) : left[lane];
      if (!Total::kCanStopEarly && left[lane] > most_steps) time_out("would take");
    });

    Lanes<Total> totals;
    for (LaneMask running = mask; running != 0;) {
      Lanes<Total> parts;
      const LaneMask counting = range.counting_for(running);
      for_each_lane(counting, [&](std::size_t lane) { range.length[lane] = std::min(left[lane], run_length[lane]); });
      iterate(node, loop, range, running, parts);
      for_each_lane(running, [&](std::size_t lane) { totals[lane].merge(math, parts[lane]); });
      LaneMask unfinished = 0;
      for_each_lane(counting, [&](std::size_t lane) {
        left[lane] -= range.length[lane];
        if (left[lane] != 0 && !math.has_stopped) unfinished |= kLaneBits[lane];
      });
      running &= range.counted_by(unfinished);
    }
    for_each_lane(mask, [&](std::size_t lane) {
      if (totals[lane].is_undefined()) fail(&node, [&] { return describe_empty_range(node); });
    });
    assign(lanes_of<decltype(totals[0].result(math))>(result), mask, math,
           [&totals](Math& own, std::size_t lane) { return totals[lane].result(own); });
  }

  /// Evaluates the range, and sets the loop variable to its start.
  [[gnu::noinline]] Range enter_loop(const Node& loop, LaneMask mask) {
    std::array<Values, 3> scratch;
    const Lanes<Int>& start = values_of(loop.operands[0], mask, scratch[0]).integers;
    const Lanes<Int>& stop = values_of(loop.operands[1], mask, scratch[1]).integers;
    Range range;
    range.step = values_of(loop.operands[2], mask, scratch[2]).integers;
    blamed = &loop.operands[2];
    varying_ |= local_bit(loop.slot);
    if (is_uniform(loop.operands[0].locals | loop.operands[1].locals | loop.operands[2].locals)) {
      range.leader = leader_of(mask);
      varying_ &= ~unshared_bit(loop.slot);
    }
    for_each_lane(range.counting_for(mask), [&](std::size_t lane) {
      range.length[lane] = math.range_length(start[lane], stop[lane], range.step[lane]);
    });
    locals_[loop.slot].integers = start;
    return range;
  }

  /// Runs a loop from its variable's present value, and adds the terms to the totals. Returns the lanes whose result a
  /// term has decided, and which so took no more.
  template <typename Total>
  LaneMask iterate(const Node& reduction, const Node& loop, const Range& range, LaneMask mask, Lanes<Total>& totals) {
    if constexpr (!kIsExact) {
      if (is_quicker_in_turns(loop, range, mask, Total::kCanStopEarly))
        return iterate_in_turns(loop, range, mask, totals);
    }
    Lanes<Int>& variable = locals_[loop.slot].integers;
    LaneMask decided = 0;
    for (Uint64 done = 0, shortest = 0;; ++done) {
      if (done == shortest) {  // The lanes' lengths are looked at only when one ends, not on every iteration.
        shortest = ~Uint64{0};
        for_each_lane(range.counting_for(mask), [&](std::size_t lane) {
          if (range.length[lane] == done) {
            mask &= ~range.counted_by(kLaneBits[lane]);
          } else {
            shortest = std::min(shortest, range.length[lane]);
          }
        });
      }
      if (mask == 0) return decided;
      count_step();
      decided |= run_body(reduction, loop.operands[3], mask, totals);
      mask &= math.has_stopped ? 0 : ~decided;
      if (mask == 0) return decided;
      assign_all(variable,
                 [&variable, &range](std::size_t lane) { return Math::advance(variable[lane], range.step[lane]); });
    }
  }

  template <typename Total>
  LaneMask run_body(const Node& reduction, const Node& body, LaneMask mask, Lanes<Total>& totals) {
    const Node& inner = after_filters(body, mask);
    if (mask == 0) return 0;
    if (inner.op == Op::loop) return iterate(reduction, inner, enter_loop(inner, mask), mask, totals);
    Values scratch;
    const auto& terms = lanes_of<decltype(Total::value)>(values_of(inner, mask, scratch));
    blamed = &reduction;
    if constexpr (Total::kIsRounded) {  // It sets no flags, so inactive lanes can add zero, which vectorises.
      assign_all(totals, [&totals, &terms, mask](std::size_t lane) {
        const double term = terms[lane];
        return Total{totals[lane].value + (is_active(mask, lane) ? term : 0)};
      });
      return 0;
    }
    LaneMask decided = 0;
    for_each_lane(mask,
                  [&](std::size_t lane) { decided |= totals[lane].add(math, terms[lane]) ? 0 : kLaneBits[lane]; });
    return decided;
  }

  /// Takes the lanes that a clause's filters reject out of the mask, and returns the loop or the term behind them.
  const Node& after_filters(const Node& clause, LaneMask& mask) {
    if (clause.op != Op::filter || mask == 0) return clause;
    mask = true_lanes(clause.operands[0], mask);
    return after_filters(clause.operands[1], mask);
  }

  /// Only the innermost loop can take turns. `all` and `any` then compute terms past the deciding one, so those must
  /// be cheap.
  static bool is_quicker_in_turns(const Node& loop, const Range& range, LaneMask mask, bool can_stop_early) {
    constexpr int kMostTurns = 16;
    constexpr Uint64 kFewestTermsPerLane = 4;
    const auto turns = static_cast<unsigned>(std::popcount(mask));
    if (turns > kMostTurns || range.length_in(first_lane(mask)) < kFewestTermsPerLane * turns) return false;
    const Node* body = &loop.operands[3];
    while (body->op == Op::filter) body = &body->operands[1];
    return body->op != Op::loop && !(can_stop_early && has_loop(loop.operands[3]));
  }

  template <typename Total>
  [[gnu::noinline]] LaneMask iterate_in_turns(const Node& loop, const Range& range, LaneMask mask,
                                              Lanes<Total>& totals) {
    const LocalSet varying = std::exchange(varying_, local_bit(loop.slot));
    std::vector<std::pair<std::size_t, Lanes<Int>>> outer;  // The variables that the loop reads, as they were.
    for (std::size_t slot = 0; slot < loop.slot; ++slot) {
      if ((loop.operands[3].locals & local_bit(slot)) != 0) outer.emplace_back(slot, locals_[slot].integers);
    }
    Lanes<Int> variable = locals_[loop.slot].integers;
    LaneMask decided = 0;
    for_each_lane(mask, [&](std::size_t lane) {
      for (const auto& [slot, values] : outer) fill(locals_[slot], values[lane]);
      const Uint64 length = range.length_in(lane);
      if (!add_terms(loop, variable[lane], range.step[lane], length, totals[lane])) decided |= kLaneBits[lane];
      variable[lane] = Int(Uint64(variable[lane]) + length * Uint64(range.step[lane]));
    });
    for (const auto& [slot, values] : outer) locals_[slot].integers = values;
    locals_[loop.slot].integers = variable;
    varying_ = varying;
    return decided;
  }

  /// One lane's turn. Returns false if a term decided the result.
  template <typename Total>
  bool add_terms(const Node& loop, Int start, Int step, Uint64 length, Total& total) {
    for (Uint64 done = 0; done < length && !math.has_stopped; done += LaneCount) {
      count_step();
      assign_all(locals_[loop.slot].integers, [first = Uint64(start) + done * Uint64(step), step](std::size_t lane) {
        return Int(first + lane * Uint64(step));
      });
      const bool had_dropped_nan = math.has_dropped_nan;
      LaneMask mask = numeric::low_bits(static_cast<int>(std::min<Uint64>(length - done, LaneCount)));
      const Node& term = after_filters(loop.operands[3], mask);
      if (mask == 0) continue;
      Values scratch;
      const auto& terms = lanes_of<decltype(Total::value)>(values_of(term, mask, scratch));
      Total sum = total;  // A copy stays in registers.
      while (mask != 0 && sum.add(math, terms[first_lane(mask)])) mask &= mask - 1;
      total = sum;
      if (mask == 0) continue;
      math.require(math.has_dropped_nan == had_dropped_nan);  // A term past the deciding one may have dropped it.
      return false;
    }
    return true;
  }

  void count_step() {
    constexpr std::uint32_t kStepsBetweenClockReads = kIsExact ? 1024 : 256;
    if (++steps_ % kStepsBetweenClockReads == 0 && deadline.has_passed()) time_out("took");
  }

  void time_out(std::string_view verb) {
    is_out_of_time = true;
    fail(nullptr, [&] { return describe_timeout(verb, deadline.allowance()); });
  }

  template <typename Describe>
  void fail(const Node* culprit, const Describe& describe) {
    if constexpr (kIsExact) {
      blamed = culprit;
      refuse("{}", describe());
    } else {
      math.has_stopped = true;
    }
  }

  /// No CPU iterates faster, so a loop that cannot finish in time is refused without waiting for the timeout.
  static constexpr double kMostStepsPerSecond = 1e9;

  std::span<const BufferView> buffers_;
  std::vector<Values> locals_;
  Uint64 first_ = 0;      ///< The element of lane 0.
  LocalSet varying_ = 0;  ///< The local variables that may differ between active lanes.
  std::uint32_t steps_ = 0;
};

}  // namespace cubin::expr
