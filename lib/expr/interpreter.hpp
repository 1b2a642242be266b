// The tree walk behind both of the host's evaluators.
//
// It works as a warp does. Each lane computes one element, and a node is evaluated for all lanes at once, in a vector
// loop (lanes.hpp). A mask tells which lanes are active: the two sides of an `if` run under complementary masks.
// Inactive lanes report no error and read no bad index, so `x[i - 1] if i > 0 else 0` is safe.
//
// A node is uniform if it reads no variable that differs between lanes, as `a[i0, k]` is within a row. Only the first
// active lane, the leader, evaluates such a node, and the others copy its value.
//
// With Int64Arithmetic, any problem only sets `has_stopped`. With ExactArithmetic and one lane, it throws an Error, and
// `has_stopped` means that the result depends on buffer contents that are not known.
#pragma once

#include <span>

#include "expr/buffer_view.hpp"
#include "expr/exact_arithmetic.hpp"
#include "expr/expression.hpp"
#include "expr/failures.hpp"
#include "expr/lanes.hpp"
#include "expr/reduction.hpp"
#include "numeric/constant_type.hpp"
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
  template <typename, typename>
  friend class Reduction;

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
  static void fill(Values& result, LaneMask mask, Value value) {
    assign(lanes_of<Value>(result), mask, [value](std::size_t) { return value; });
  }

  void count_up(std::size_t slot, Uint64 first) {
    counting_ |= unshared_bit(slot);
    assign(locals_[slot].integers, kEveryLane, [first](std::size_t lane) { return Int(first + lane); });
  }

  /// Copies the lanes of the mask, and keeps the others.
  template <typename Value>
  static void blend(Values& result, LaneMask mask, const Lanes<Value>& from) {
    Lanes<Value>& into = lanes_of<Value>(result);
    assign(into, mask, [&into, &from, mask](std::size_t lane) {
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
    counting_ = 0;
    count_up(kFlatIndexSlot, first);
    if (!expression.uses_axes || subject().shape.empty()) return;
    const std::vector<Uint64>& shape = subject().shape;
    const std::size_t last = shape.size() - 1;
    numeric::Coordinates at = subject().coordinates_of(first);
    if (at[last] + LaneCount <= shape[last]) {  // The lanes share a row.
      for (std::size_t axis = 0; axis < last; ++axis) {
        fill(locals_[kFirstAxisSlot + axis], kEveryLane, Int(at[axis]));
        varying_ &= ~local_bit(kFirstAxisSlot + axis);
      }
      return count_up(kFirstAxisSlot + last, at[last]);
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
      return visit_lanes(node.type, result, [&](const auto& lanes) { fill(result, mask, lanes[first_lane(mask)]); });
    }
    switch (node.op) {
#define CUBIN_CASE(name, spelling, arity, ...)                                             \
  case Op::name:                                                                           \
    return takes_reals(node) ? apply_operator<Op::name, arity, double>(node, mask, result) \
                             : apply_operator<Op::name, arity, Int>(node, mask, result);
      CUBIN_OPERATORS(CUBIN_CASE)
#undef CUBIN_CASE
      case Op::constant: return broadcast(node.value, mask, result);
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

  [[gnu::noinline]] void broadcast(const numeric::Number& number, LaneMask mask, Values& result) {
    if (const auto* const real = std::get_if<double>(&number)) return fill(result, mask, *real);
    const auto& exact = std::get<numeric::Integer>(number);
    Int value = Int(exact.wrapped());
    if constexpr (kIsExact) value = exact;
    if constexpr (!kIsExact) math.require(exact == value);
    fill(result, mask, value);
  }

  [[gnu::noinline]] void read(const Node& node, LaneMask mask, Values& result) {
    const BufferView& buffer = buffers_[node.slot];
    // The first and the last of adjacent elements tell whether all are in range.
    const bool is_adjacent =
        reads_adjacent_elements(node) && (node.op == Op::read_initial || buffer.unwritten == nullptr);
    const LaneMask indexed = is_adjacent ? leader_of(mask) | std::bit_floor(mask) : mask;
    Lanes<Uint64> indexes = flat_indexes(node, indexed, buffer.layout->count, result);
    const std::uint8_t* const contents = node.op == Op::read_final ? buffer.final : buffer.initial;
    if (expression.is_recurrence && node.slot == expression.subject) require_earlier(node, indexed, indexes);
    if (kIsExact && contents == nullptr && buffer.reader != nullptr)
      return broadcast(buffer.reader->read(node.op == Op::read_final, indexes[0]), mask, result);
    if (!math.require(contents != nullptr) || (!kIsExact && math.has_stopped))
      return broadcast(is_float(node.element) ? numeric::Number(1.0) : numeric::Integer(1), mask,
                       result);  // A placeholder.

    if (node.op == Op::read_final && buffer.unwritten != nullptr) {
      for_each_lane(mask, [&](std::size_t lane) {
        if (kIsExact && buffer.unwritten[indexes[lane]] != 0) throw UnwrittenRead(node.slot, indexes[lane]);
        math.require(buffer.unwritten[indexes[lane]] == 0);
      });
    }
    const Uint64 leading = indexes[first_lane(mask)];
    const Uint64 start = leading - first_lane(mask);
    const auto is_in_sequence = [&indexes, start](std::size_t lane) { return indexes[lane] == start + lane; };
    const bool has_room = start <= leading && start + LaneCount <= buffer.layout->count;
    if (has_room && (is_adjacent || lanes_where<LaneCount>(mask, is_in_sequence) == mask))
      return load(node.element, contents, mask, result, [start](std::size_t lane) { return start + lane; });
    if (is_adjacent) assign(indexes, mask, [start](std::size_t lane) { return start + lane; });
    load(node.element, contents, mask, result, [&indexes, mask, leading](std::size_t lane) {
      const Uint64 own = indexes[lane];
      return is_active(mask, lane) ? own : leading;
    });
  }

  [[nodiscard]] bool reads_adjacent_elements(const Node& read) const {
    return LaneCount > 1 && is_counting(read.operands.back()) &&
           std::all_of(read.operands.begin(), read.operands.end() - 1,
                       [&](const Node& index) { return is_uniform(index.locals); });
  }

  /// Whether the integer is one greater in each lane than in the lane before.
  [[nodiscard]] bool is_counting(const Node& node) const {
    if (node.op == Op::local) return (counting_ & local_bit(node.slot)) != 0;
    if (node.op != Op::add && node.op != Op::subtract) return false;
    const Node& a = node.operands[0];
    const Node& b = node.operands[1];
    return is_uniform(b.locals) ? is_counting(a) : node.op == Op::add && is_uniform(a.locals) && is_counting(b);
  }

  template <typename IndexOf>
  void load(ElementType element, const std::uint8_t* contents, LaneMask mask, Values& result, IndexOf index_of) {
    numeric::with_constant_type(element, [&](auto type) {
      const auto bits = [=](std::size_t lane) { return load_element(type, contents, index_of(lane)); };
      if (is_float(type))
        return assign(result.reals, mask, [=](std::size_t lane) { return decode_float(type, bits(lane)); });
      assign(result.integers, mask, math, [=](Math& own, std::size_t lane) { return own.decode(type, bits(lane)); });
    });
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
    bool has_lanes = false;
    Uint64 common = 0;  // The part of uniform indexes that `flat` lacks so far.
    const auto add = [&](const auto& offset) {
      if (has_lanes) {
        assign(flat, mask, [&flat, common, offset](std::size_t lane) { return flat[lane] + common + offset(lane); });
      } else {
        assign(flat, mask, [common, offset](std::size_t lane) { return common + offset(lane); });
      }
      has_lanes = true;
      common = 0;
    };
    for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
      const Uint64 size = node.operands.size() == 1 ? flat_limit : layout.shape[axis];
      Uint64 stride = 1;
      for (std::size_t inner = axis + 1; inner < node.operands.size(); ++inner) stride *= layout.shape[inner];
      const LaneMask own = is_uniform(node.operands[axis].locals) ? leader_of(mask) : mask;
      const Lanes<Int>& indexes = values_of(node.operands[axis], own, scratch).integers;
      const auto is_inside = [&indexes, size](std::size_t lane) { return Math::is_index_below(indexes[lane], size); };
      if (lanes_where<LaneCount>(own, is_inside) != own)
        fail(&node, [&] { return describe_bad_index(layout, node, axis, indexes[0]); });
      if (own == leader_of(mask)) {
        common += Math::wrapped(indexes[first_lane(mask)]) * stride;
      } else {
        add([&indexes, stride](std::size_t lane) { return Math::wrapped(indexes[lane]) * stride; });
      }
    }
    if (!has_lanes || common != 0) add([](std::size_t) { return Uint64{0}; });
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
      assign(result.integers, mask, [holding](std::size_t lane) { return Int(is_active(holding, lane)); });
  }

  [[gnu::noinline]] void short_circuit(const Node& node, LaneMask mask, Values& result) {
    evaluate(node.operands[0], mask, result);
    const LaneMask holding = true_lanes(node.type, result, mask);
    evaluate_into(node.operands[1], node.op == Op::logical_and ? holding : mask & ~holding, result);
  }

  [[gnu::noinline]] void select(const Node& node, LaneMask mask, Values& result) {
    const LaneMask chosen = true_lanes(node.operands[0], mask);
    if (chosen == 0) return evaluate(node.operands[2], mask, result);
    if (has_few_lanes(chosen) && !has_few_lanes(mask)) result = {};  // Later loops read all lanes.
    evaluate(node.operands[1], chosen, result);
    evaluate_into(node.operands[2], mask & ~chosen, result);
  }

  template <Op Operator>
  void reduce(const Node& node, LaneMask mask, Values& result) {
    if (takes_reals(node)) return Reduction<Interpreter, Accumulator<Operator, double>>::run(*this, node, mask, result);
    Reduction<Interpreter, Accumulator<Operator, Int>>::run(*this, node, mask, result);
  }

  /// A step is an element or an iteration of a loop. It may visit every node, so a large tree reads the clock sooner.
  static std::size_t steps_between_clock_reads(const Node& root) {
    constexpr std::size_t kMostSteps = kIsExact ? 1024 : 256;
    constexpr std::size_t kUsualNodes = 256;
    return std::clamp<std::size_t>(kMostSteps * kUsualNodes / node_count(root), 1, kMostSteps);
  }

  void count_step() {
    if (++steps_ < most_steps_) return;
    steps_ = 0;
    if (deadline.has_passed()) time_out("took");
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

  std::span<const BufferView> buffers_;
  std::vector<Values> locals_;
  Uint64 first_ = 0;       ///< The element of lane 0.
  LocalSet varying_ = 0;   ///< The local variables that may differ between active lanes.
  LocalSet counting_ = 0;  ///< Those that are one greater in each lane than in the lane before.
  std::size_t steps_ = 0;  ///< Since the clock was last read.
  std::size_t most_steps_ = steps_between_clock_reads(expression.root);
};

}  // namespace cubin::expr
