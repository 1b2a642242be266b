// The tree walk behind both of the host's evaluators.
//
// It works as a warp does. Each lane computes one element, and a node is evaluated for all lanes at once, in a loop
// that the compiler can vectorise. A mask tells which lanes are active: the two sides of an `if` run under
// complementary masks, and a lane leaves a loop when its own range ends or its `all` or `any` is decided. Inactive
// lanes are neither read nor written, so `x[i - 1] if i > 0 else 0` never forms the index -1.
//
// A node is uniform if it reads no variable that differs between lanes, as `a[i0, k]` is within a row. Only the first
// active lane, the leader, evaluates such a node, and the others copy its value.
//
// With Int64Arithmetic, any problem only sets `has_stopped`. With ExactArithmetic and one lane, it throws an Error, and
// `has_stopped` means that the result depends on buffer contents that are not known.
#pragma once

#include <bit>
#include <exception>
#include <span>

#include "expr/exact_arithmetic.hpp"
#include "expr/expression.hpp"
#include "expr/failures.hpp"
#include "numeric/layout.hpp"
#include "numeric/summation.hpp"
#include "support/deadline.hpp"

namespace cubin::expr {

/// Gives elements that are not in an array in host memory. Only the exact evaluator uses it.
class ElementReader {
 public:
  virtual ~ElementReader() = default;
  [[nodiscard]] virtual numeric::Number read(bool is_final, std::uint64_t index) const = 0;
};

/// What an expression can see of a buffer. Contents that are not known, as when nothing is launched, are null.
struct BufferView {
  const numeric::Layout* layout = nullptr;
  const std::uint8_t* initial = nullptr;
  const std::uint8_t* final = nullptr;
  const std::uint8_t* unwritten = nullptr;  ///< A flag for each element that no kernel wrote. Null if there is none.
  std::uint64_t address = 0;
  const ElementReader* reader = nullptr;  ///< For the contents that are null.
};

/// Thrown when `final` reads an element that no kernel wrote. The kernel is at fault, not the spec.
struct UnwrittenRead : std::exception {
  UnwrittenRead(std::size_t read_buffer, std::uint64_t read_index) : buffer(read_buffer), index(read_index) {}

  std::size_t buffer;
  std::uint64_t index;
};

template <typename Math, std::size_t LaneCount>
class Interpreter {
 public:
  using Int = typename Math::Int;
  using Mask = std::uint64_t;  ///< A bit for each lane.
  template <typename Value>
  using Lanes = std::array<Value, LaneCount>;

  /// A node's value in each lane. The node's type tells which array holds them.
  struct Values {
    Lanes<Int> integers;
    Lanes<double> reals;
  };

  Interpreter(const Expression& bound, std::span<const BufferView> buffers, const Deadline& limit)
      : expression(bound), deadline(limit), buffers_(buffers), locals_(bound.local_count) {}

  /// Evaluates the expression for `count` elements from `first` on, and calls `consume(lane, value)` for each.
  template <typename Consume>
  void run(Uint64 first, std::size_t count, const Consume& consume) {
    const Mask mask = numeric::low_bits(static_cast<int>(count));
    for_lanes(mask, [&](std::size_t lane) { locals_[kFlatIndexSlot].integers[lane] = Int(first + lane); });
    varying_ = ~LocalSet{0};
    if (expression.uses_axes) {
      const numeric::Layout& layout = subject();
      for_lanes(mask, [&](std::size_t lane) {
        const numeric::Coordinates coordinates = layout.coordinates_of(first + lane);
        for (std::size_t axis = 0; axis < layout.shape.size(); ++axis)
          locals_[kFirstAxisSlot + axis].integers[lane] = Int(coordinates[axis]);
      });
      // The outer axes are uniform, up to the first on which the first and last elements differ.
      for (std::size_t slot = kFirstAxisSlot; slot < kFirstAxisSlot + layout.shape.size(); ++slot) {
        if (locals_[slot].integers[0] != locals_[slot].integers[count - 1]) break;
        varying_ &= ~local_bit(slot);
      }
    }
    math.has_stopped = false;
    count_step();
    with_values(expression.root, mask, [&](const auto& values) {
      blamed = nullptr;
      for_lanes(mask, [&](std::size_t lane) { consume(lane, values[lane]); });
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

  template <typename Visit>
  [[gnu::always_inline]] static void for_lanes(Mask mask, const Visit& visit) {
    if (mask == numeric::low_bits(LaneCount)) {
      for (std::size_t lane = 0; lane < LaneCount; ++lane) visit(lane);
    } else if constexpr (LaneCount > 1) {
      for (; mask != 0; mask &= mask - 1) visit(static_cast<std::size_t>(std::countr_zero(mask)));
    }
  }

  template <typename Predicate>
  static Mask lanes_where(Mask mask, const Predicate& predicate) {
    Mask found = 0;
    for_lanes(mask, [&](std::size_t lane) { found |= Mask{predicate(lane)} << lane; });
    return found;
  }

  /// The bitwise OR of `bits(lane)`. A check in this form vectorises, where comparisons of 64-bit integers do not.
  template <typename Bits>
  static Uint64 or_of_lanes(Mask mask, const Bits& bits) {
    Uint64 all = 0;
    for_lanes(mask, [&](std::size_t lane) { all |= bits(lane); });
    return all;
  }

  /// Sets each active lane of `result` to `compute(lane)`.
  template <typename Compute>
  static void assign(Values& result, Mask mask, const Compute& compute) {
    auto& lanes = lanes_of<decltype(compute(0))>(result);
    for_lanes(mask, [&](std::size_t lane) { lanes[lane] = compute(lane); });
  }

  template <typename Value>
  static void fill(Values& result, Mask mask, Value value) {
    assign(result, mask, [value](std::size_t) { return value; });
  }

  static Mask leader_of(Mask mask) { return mask & -mask; }
  [[nodiscard]] bool is_uniform(LocalSet locals) const { return LaneCount > 1 && (locals & varying_) == 0; }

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

  /// Evaluates a node of either type, and calls `visit` with its lanes.
  template <typename Visit>
  auto with_values(const Node& node, Mask mask, const Visit& visit) {
    Values scratch;
    return visit_lanes(node.type, values_of(node, mask, scratch), visit);
  }

  /// Returns `scratch`, or a local variable, which need not be copied.
  const Values& values_of(const Node& node, Mask mask, Values& scratch) {
    if (node.op == Op::local) return locals_[node.slot];
    evaluate(node, mask, scratch);
    return scratch;
  }

  Mask true_lanes(const Node& node, Mask mask) {
    return with_values(node, mask, [&](const auto& values) {
      return lanes_where(mask, [&](std::size_t lane) { return values[lane] != 0; });
    });
  }

  static bool takes_reals(const Node& node) { return node.operands[0].type == Type::real; }

  /// The cases are kept out of line, so that each level of recursion has only the scratch space that it needs.
  void evaluate(const Node& node, Mask mask, Values& result) {
    if (mask == 0) return;
    if (is_uniform(node.locals) && mask != leader_of(mask)) {
      evaluate(node, leader_of(mask), result);
      return visit_lanes(node.type, result,
                         [&](const auto& lanes) { fill(result, mask, lanes[std::countr_zero(mask)]); });
    }
    switch (node.op) {
#define CUBIN_CASE(name, spelling, arity, ...)                                             \
  case Op::name:                                                                           \
    return takes_reals(node) ? apply_operator<Op::name, arity, double>(node, mask, result) \
                             : apply_operator<Op::name, arity, Int>(node, mask, result);
      CUBIN_OPERATORS(CUBIN_CASE)
#undef CUBIN_CASE
      case Op::constant: return broadcast(node.value, mask, result);
      case Op::local: return assign(result, mask, [&](std::size_t lane) { return locals_[node.slot].integers[lane]; });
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

  /// A row of the operator table. With more than two operands, as `min` may have, it folds from the left.
  template <Op Operator, int Arity, typename Operand>
  [[gnu::noinline]] void apply_operator(const Node& node, Mask mask, Values& result) {
    // Undefined and Unchanged are empty, and no node has such operands.
    if constexpr (!std::is_empty_v<decltype(operate<Operator>(math, {}, Operand()))>) {
      const Lanes<Operand>* a = &lanes_of<Operand>(values_of(node.operands[0], mask, result));
      for (std::size_t next = Arity - 1; next < node.operands.size(); ++next) {
        Values scratch;
        const Lanes<Operand>& b = Arity == 1 ? *a : lanes_of<Operand>(values_of(node.operands[next], mask, scratch));
        if constexpr (std::is_same_v<Operand, Int64> &&
                      (Operator == Op::add || Operator == Op::subtract || Operator == Op::multiply)) {
          // Operands of 31 bits, as most indexes are, cannot overflow. Without its check the loop vectorises.
          if (or_of_lanes(mask, [&](std::size_t lane) { return (*a)[lane] | b[lane]; }) >> 31 == 0)
            return assign(result, mask, [&](std::size_t lane) {
              Math ignored_flags;
              return operate<Operator>(ignored_flags, {}, (*a)[lane], b[lane]);
            });
        }
        blamed = &node;
        assign(result, mask, [&, type = node.element](std::size_t lane) {
          return operate<Operator>(math, type, (*a)[lane], b[lane]);
        });
        a = &lanes_of<Operand>(result);
      }
    }
  }

  [[gnu::noinline]] void broadcast(const numeric::Number& number, Mask mask, Values& result) {
    if (const auto* const real = std::get_if<double>(&number)) return fill(result, mask, *real);
    const auto& exact = std::get<numeric::Integer>(number);
    Int value = Int(exact.wrapped());
    if constexpr (kIsExact) value = exact;
    if constexpr (!kIsExact) math.require(exact == value);
    fill(result, mask, value);
  }

  [[gnu::noinline]] void read(const Node& node, Mask mask, Values& result) {
    const BufferView& buffer = buffers_[node.slot];
    const Lanes<Uint64> indexes = flat_indexes(node, mask, buffer.layout->count, result);
    const std::uint8_t* const contents = node.op == Op::read_final ? buffer.final : buffer.initial;
    const ElementType type = node.element;
    if (expression.is_recurrence && node.slot == expression.subject) require_earlier(node, mask, indexes);
    if (kIsExact && contents == nullptr && buffer.reader != nullptr)
      return broadcast(buffer.reader->read(node.op == Op::read_final, indexes[0]), mask, result);
    if (!math.require(contents != nullptr) || (!kIsExact && math.has_stopped))
      return broadcast(is_float(type) ? numeric::Number(1.0) : numeric::Integer(1), mask, result);  // A placeholder.

    if (node.op == Op::read_final && buffer.unwritten != nullptr) {
      const Mask unwritten = lanes_where(mask, [&](std::size_t lane) { return buffer.unwritten[indexes[lane]] != 0; });
      if (kIsExact && unwritten != 0) throw UnwrittenRead(node.slot, indexes[0]);
      math.require(unwritten == 0);
    }
    const auto real = [&](ElementType as, std::size_t lane) {
      return decode_float(as, load_element(as, contents, indexes[lane]));
    };
    if (type == ElementType::f32)  // The usual type gets a loop without branches.
      return assign(result, mask, [&](std::size_t lane) { return real(ElementType::f32, lane); });
    if (is_float(type)) return assign(result, mask, [&](std::size_t lane) { return real(type, lane); });
    assign(result, mask,
           [&](std::size_t lane) { return math.decode(type, load_element(type, contents, indexes[lane])); });
  }

  /// A recurrence has only the elements before the first that is being computed.
  void require_earlier(const Node& node, Mask mask, const Lanes<Uint64>& indexes) {
    const Uint64 first = math.wrapped(locals_[kFlatIndexSlot].integers[0]);
    if (lanes_where(mask, [&](std::size_t lane) { return indexes[lane] >= first; }) != 0)
      fail(&node, [&] { return describe_later_read(subject(), indexes[0]); });
  }

  [[gnu::noinline]] void take_address(const Node& node, Mask mask, Values& result) {
    const BufferView& buffer = buffers_[node.slot];
    const Lanes<Uint64> indexes = flat_indexes(node, mask, buffer.layout->count + 1, result);
    assign(result, mask, [&](std::size_t lane) {
      return math.decode(ElementType::u64, buffer.address + indexes[lane] * size_of(buffer.layout->type));
    });
  }

  /// Evaluates and checks the indexes of a read or an address. A single index must be below `flat_limit`.
  Lanes<Uint64> flat_indexes(const Node& node, Mask mask, Uint64 flat_limit, Values& scratch) {
    const numeric::Layout& layout = *buffers_[node.slot].layout;
    Lanes<Uint64> flat;
    flat[0] = 0;  // gcc cannot tell that the only lane is always set.
    for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
      const Uint64 size = node.operands.size() == 1 ? flat_limit : layout.shape[axis];
      const Lanes<Int>& indexes = values_of(node.operands[axis], mask, scratch).integers;
      if (kIsExact && !math.is_index_below(indexes[0], size))
        fail(&node, [&] { return describe_bad_index(layout, node, axis, indexes[0]); });
      // An index is in range if neither it nor its distance from the last index has the sign bit.
      const auto append = [&](std::size_t lane, Uint64 outer) {
        const Uint64 index = math.wrapped(indexes[lane]);
        flat[lane] = outer * size + index;
        return index | (size - 1 - index);
      };
      const Uint64 signs = axis == 0 ? or_of_lanes(mask, [&](std::size_t lane) { return append(lane, 0); })
                                     : or_of_lanes(mask, [&](std::size_t lane) { return append(lane, flat[lane]); });
      math.require(kIsExact || signs >> 63 == 0);
    }
    return flat;
  }

  [[gnu::noinline]] void compare_chain(const Node& node, Mask mask, Values& result) {
    std::array<Values, 2> scratch;  // For the two sides of a link, in turns.
    const Values* left = &values_of(node.operands[0], mask, scratch[0]);
    Type left_type = node.operands[0].type;
    Mask holding = mask;
    for (std::size_t side = 1; side < node.operands.size(); ++side) {
      const Node& link = node.operands[side];
      const Values& right = values_of(link.operands[0], holding, scratch[side % 2]);
      holding = visit_lanes(left_type, *left, [&, accepted = static_cast<unsigned>(link.slot)](const auto& a) {
        return visit_lanes(link.operands[0].type, right, [&](const auto& b) {
          return lanes_where(holding, [&](std::size_t lane) { return compare(math, accepted, a[lane], b[lane]); });
        });
      });
      left = &right;
      left_type = link.operands[0].type;
    }
    assign(result, mask, [holding](std::size_t lane) { return Int(holding >> lane & 1); });
  }

  [[gnu::noinline]] void short_circuit(const Node& node, Mask mask, Values& result) {
    evaluate(node.operands[0], mask, result);
    const Mask undecided = visit_lanes(node.type, result, [&](const auto& first) {
      return lanes_where(mask, [&](std::size_t lane) { return (first[lane] != 0) == (node.op == Op::logical_and); });
    });
    evaluate(node.operands[1], undecided, result);
  }

  [[gnu::noinline]] void select(const Node& node, Mask mask, Values& result) {
    const Mask chosen = true_lanes(node.operands[0], mask);
    evaluate(node.operands[1], chosen, result);
    evaluate(node.operands[2], mask & ~chosen, result);
  }

  /// A loop's step and number of iterations, in each lane. If the range is uniform, only the leader counts iterations.
  struct Range {
    Lanes<Int> step;
    Lanes<Uint64> length;
    Mask leader = 0;  ///< 0 if the range is not uniform.

    [[nodiscard]] Mask counting_for(Mask lanes) const { return kIsExact ? 1 : leader != 0 ? leader : lanes; }
    [[nodiscard]] Mask counted_by(Mask lanes) const { return leader != 0 && lanes != 0 ? ~Mask{0} : lanes; }
  };

  template <Op Reduction>
  void reduce(const Node& node, Mask mask, Values& result) {
    if (takes_reals(node)) return reduce_with<Accumulator<Reduction, double>>(node, mask, result);
    reduce_with<Accumulator<Reduction, Int>>(node, mask, result);
  }

  template <typename Total>
  [[gnu::noinline]] void reduce_with(const Node& node, Mask mask, Values& result) {
    const Node& loop = node.operands[0];
    Range range = enter_loop(loop, mask);
    Lanes<Uint64> left;
    Lanes<Uint64> run_length;  // Only a rounded sum has more than one run.
    const auto most_steps = static_cast<Uint64>(std::min(kMostStepsPerSecond * deadline.allowance(), 0x1p63));
    for_lanes(range.counting_for(mask), [&](std::size_t lane) {
      left[lane] = range.length[lane];
      run_length[lane] = Total::kIsRounded ? numeric::run_length(left[lane]) : left[lane];
      if (!Total::kCanStopEarly && left[lane] > most_steps) time_out("would take");
    });

    Lanes<Total> totals;
    for (Mask running = mask; running != 0;) {
      Lanes<Total> parts;
      const Mask counting = range.counting_for(running);
      for_lanes(counting, [&](std::size_t lane) { range.length[lane] = std::min(left[lane], run_length[lane]); });
      iterate(loop, range, running, [&](const Node& term, Mask active) {
        const auto& terms = lanes_of<decltype(Total::value)>(values_of(term, active, result));
        blamed = &node;
        return lanes_where(active, [&](std::size_t lane) { return !parts[lane].add(math, terms[lane]); });
      });
      for_lanes(running, [&](std::size_t lane) { totals[lane].merge(math, parts[lane]); });
      running &= range.counted_by(lanes_where(counting, [&](std::size_t lane) {
        left[lane] -= range.length[lane];
        return left[lane] != 0 && !math.has_stopped;
      }));
    }
    assign(result, mask, [&](std::size_t lane) {
      if (totals[lane].is_undefined()) fail(&node, [&] { return describe_empty_range(node); });
      return totals[lane].result(math);
    });
  }

  /// Evaluates the range, and sets the loop variable to its start.
  [[gnu::noinline]] Range enter_loop(const Node& loop, Mask mask) {
    std::array<Values, 3> scratch;
    const Lanes<Int>& start = values_of(loop.operands[0], mask, scratch[0]).integers;
    const Lanes<Int>& stop = values_of(loop.operands[1], mask, scratch[1]).integers;
    const Lanes<Int>& step = values_of(loop.operands[2], mask, scratch[2]).integers;
    blamed = &loop.operands[2];
    Range range;
    varying_ |= local_bit(loop.slot);
    if (is_uniform(loop.operands[0].locals | loop.operands[1].locals | loop.operands[2].locals)) {
      range.leader = leader_of(mask);
      varying_ &= ~unshared_bit(loop.slot);
    }
    for_lanes(range.counting_for(mask),
              [&](std::size_t lane) { range.length[lane] = math.range_length(start[lane], stop[lane], step[lane]); });
    for_lanes(mask, [&](std::size_t lane) { range.step[lane] = step[lane]; });
    assign(locals_[loop.slot], mask, [&](std::size_t lane) { return start[lane]; });
    return range;
  }

  /// Runs a loop from its variable's present value. `take(term, mask)` evaluates the term, and returns the lanes whose
  /// result it has decided. Those lanes take no more terms, and are returned.
  template <typename Take>
  Mask iterate(const Node& loop, const Range& range, Mask mask, const Take& take) {
    Values& variable = locals_[loop.slot];
    Mask decided = 0;
    for (Uint64 done = 0, shortest = 0;; ++done) {
      if (done == shortest) {  // The lanes' lengths are looked at only when one ends, not on every iteration.
        Uint64 next = ~Uint64{0};
        for_lanes(range.counting_for(mask), [&](std::size_t lane) {
          if (range.length[lane] == done) {
            mask &= ~range.counted_by(Mask{1} << lane);
          } else {
            next = std::min(next, range.length[lane]);
          }
        });
        shortest = next;
      }
      if (mask == 0) return decided;
      count_step();
      decided |= run_body(loop.operands[3], mask, take);
      mask &= math.has_stopped ? 0 : ~decided;
      assign(variable, mask, [&](std::size_t lane) { return math.advance(variable.integers[lane], range.step[lane]); });
    }
  }

  template <typename Take>
  Mask run_body(const Node& body, Mask mask, const Take& take) {
    if (mask == 0) return 0;
    if (body.op == Op::filter) return run_body(body.operands[1], true_lanes(body.operands[0], mask), take);
    return body.op == Op::loop ? iterate(body, enter_loop(body, mask), mask, take) : take(body, mask);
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
  LocalSet varying_ = 0;  ///< The local variables that may differ between active lanes.
  std::uint32_t steps_ = 0;
};

}  // namespace cubin::expr
