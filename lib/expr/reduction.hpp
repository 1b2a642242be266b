// The part of the interpreter that runs a generator: sum, min, max, all or any.
//
// Usually all lanes iterate together, and a lane leaves a loop when its own range ends or its result is decided. But if
// few lanes run a long loop, they take turns, and in each turn the lanes compute consecutive terms instead.
#pragma once

#include <utility>

#include "expr/expression.hpp"
#include "expr/failures.hpp"
#include "expr/lanes.hpp"
#include "numeric/summation.hpp"

namespace cubin::expr {

/// `Total` is an Accumulator.
template <typename Interpreter, typename Total>
class Reduction {
  using Math = decltype(Interpreter::math);
  using Int = typename Interpreter::Int;
  using Values = typename Interpreter::Values;
  template <typename Value>
  using Lanes = typename Interpreter::template Lanes<Value>;

 public:
  [[gnu::noinline]] static void run(Interpreter& interpreter, const Node& node, LaneMask mask, Values& result) {
    const Lanes<Total> totals = Reduction(interpreter, node).add_runs(mask);
    for_each_lane(mask, [&](std::size_t lane) {
      if (totals[lane].is_undefined()) interpreter.fail(&node, [&] { return describe_empty_range(node); });
    });
    assign(Interpreter::template lanes_of<decltype(totals[0].result(interpreter.math))>(result), mask, interpreter.math,
           [&totals](auto& math, std::size_t lane) { return totals[lane].result(math); });
  }

 private:
  /// No CPU iterates faster, so a loop that cannot finish in time is refused without waiting for the timeout.
  static constexpr double kMostStepsPerSecond = 1e9;

  /// A loop's step and number of iterations, in each lane. If the range is uniform, only the leader counts iterations.
  struct Range {
    Lanes<Int> step;
    Lanes<Uint64> length;
    LaneMask leader = 0;  ///< 0 if the range is not uniform.

    /// The lanes that count the iterations for these lanes.
    [[nodiscard]] LaneMask counting_for(LaneMask lanes) const { return leader != 0 ? leader : lanes; }
    /// The reverse: the lanes for which these count.
    [[nodiscard]] LaneMask counted_by(LaneMask lanes) const { return leader != 0 && lanes != 0 ? kEveryLane : lanes; }
    [[nodiscard]] Uint64 length_in(std::size_t lane) const { return length[leader != 0 ? first_lane(leader) : lane]; }
  };

  Reduction(Interpreter& interpreter, const Node& node)
      : interpreter_(interpreter), math_(interpreter.math), node_(node) {}

  Lanes<Int>& variable(std::size_t slot) { return interpreter_.locals_[slot].integers; }

  const auto& terms_of(const Node& term, LaneMask mask, Values& scratch) {
    return Interpreter::template lanes_of<decltype(Total::value)>(interpreter_.values_of(term, mask, scratch));
  }

  /// Only a rounded sum has more than one run.
  Lanes<Total> add_runs(LaneMask mask) {
    const Node& loop = node_.operands[0];
    Range range = enter(loop, mask);
    Lanes<Uint64> left;
    Lanes<Uint64> run_length;
    const auto most_steps =
        static_cast<Uint64>(std::min(kMostStepsPerSecond * interpreter_.deadline.allowance(), 0x1p63));
    for_each_lane(range.counting_for(mask), [&](std::size_t lane) {
      left[lane] = range.length[lane];
      run_length[lane] = Total::kIsRounded ? numeric::run_length(left[lane]) : left[lane];
      if (!Total::kCanStopEarly && left[lane] > most_steps) interpreter_.time_out("would take");
    });

    Lanes<Total> totals;
    while (mask != 0) {
      const LaneMask counting = range.counting_for(mask);
      for_each_lane(counting, [&](std::size_t lane) { range.length[lane] = std::min(left[lane], run_length[lane]); });
      iterate(loop, range, mask);
      for_each_lane(mask, [&](std::size_t lane) { totals[lane].merge(math_, std::exchange(run_[lane], {})); });
      LaneMask unfinished = 0;
      for_each_lane(counting, [&](std::size_t lane) {
        left[lane] -= range.length[lane];
        if (left[lane] != 0 && !math_.has_stopped) unfinished |= kLaneBits[lane];
      });
      mask &= range.counted_by(unfinished);
    }
    return totals;
  }

  /// Evaluates the range, and sets the loop variable to its start.
  [[gnu::noinline]] Range enter(const Node& loop, LaneMask mask) {
    std::array<Values, 3> scratch;
    const Lanes<Int>& start = interpreter_.values_of(loop.operands[0], mask, scratch[0]).integers;
    const Lanes<Int>& stop = interpreter_.values_of(loop.operands[1], mask, scratch[1]).integers;
    Range range;
    const Lanes<Int>& step = interpreter_.values_of(loop.operands[2], mask, scratch[2]).integers;
    assign(range.step, mask, [&step](std::size_t lane) { return step[lane]; });
    interpreter_.blamed = &loop.operands[2];
    interpreter_.varying_ |= local_bit(loop.slot);
    if (interpreter_.is_uniform(loop.operands[0].locals | loop.operands[1].locals | loop.operands[2].locals)) {
      range.leader = leader_of(mask);
      interpreter_.varying_ &= ~unshared_bit(loop.slot);
    }
    for_each_lane(range.counting_for(mask), [&](std::size_t lane) {
      range.length[lane] = math_.range_length(start[lane], stop[lane], range.step[lane]);
    });
    assign(variable(loop.slot), mask, [&start](std::size_t lane) { return start[lane]; });
    return range;
  }

  /// Runs a loop from its variable's present value. Returns the lanes whose result a term has decided.
  LaneMask iterate(const Node& loop, const Range& range, LaneMask mask) {
    if constexpr (!Interpreter::kIsExact) {
      if (is_quicker_in_turns(loop, range, mask)) return iterate_in_turns(loop, range, mask);
    }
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
      interpreter_.count_step();
      decided |= run_body(loop.operands[3], mask);
      mask &= math_.has_stopped ? 0 : ~decided;
      if (mask == 0) return decided;
      Lanes<Int>& values = variable(loop.slot);
      assign(values, mask,
             [&values, &range](std::size_t lane) { return Math::advance(values[lane], range.step[lane]); });
    }
  }

  LaneMask run_body(const Node& body, LaneMask mask) {
    const Node& inner = after_filters(body, mask);
    if (mask == 0) return 0;
    if (inner.op == Op::loop) return iterate(inner, enter(inner, mask), mask);
    Values scratch;
    const auto& terms = terms_of(inner, mask, scratch);
    interpreter_.blamed = &node_;
    LaneMask decided = 0;
    if constexpr (Total::kIsRounded) {  // It sets no flags, so inactive lanes can add zero, which vectorises.
      assign(run_, mask, [&sums = run_, &terms, mask](std::size_t lane) {
        const double term = terms[lane];
        return Total{sums[lane].value + (is_active(mask, lane) ? term : 0)};
      });
    } else {
      for_each_lane(mask,
                    [&](std::size_t lane) { decided |= run_[lane].add(math_, terms[lane]) ? 0 : kLaneBits[lane]; });
    }
    return decided;
  }

  /// Takes the lanes that a clause's filters reject out of the mask, and returns the loop or the term behind them.
  const Node& after_filters(const Node& clause, LaneMask& mask) {
    if (clause.op != Op::filter || mask == 0) return clause;
    mask = interpreter_.true_lanes(clause.operands[0], mask);
    return after_filters(clause.operands[1], mask);
  }

  /// Only the innermost loop can take turns. `all` and `any` then compute terms past the deciding one, so those must
  /// cost no more than it.
  static bool is_quicker_in_turns(const Node& loop, const Range& range, LaneMask mask) {
    constexpr unsigned kMostTurns = 16;
    constexpr Uint64 kFewestTermsPerTurn = 4;
    const auto turns = static_cast<unsigned>(std::popcount(mask));
    if (turns > kMostTurns || range.length_in(first_lane(mask)) < kFewestTermsPerTurn * turns) return false;
    const Node* body = &loop.operands[3];
    while (body->op == Op::filter) body = &body->operands[1];
    const auto has_varying_range = [&](const Node& inner) {
      return inner.op == Op::loop &&
             (inner.operands[0].locals | inner.operands[1].locals | inner.operands[2].locals) != 0;
    };
    return body->op != Op::loop && !(Total::kCanStopEarly && contains(loop.operands[3], has_varying_range));
  }

  [[gnu::noinline]] LaneMask iterate_in_turns(const Node& loop, const Range& range, LaneMask mask) {
    const LocalSet varying = std::exchange(interpreter_.varying_, local_bit(loop.slot));
    const LocalSet counting = interpreter_.counting_;
    std::vector<std::pair<std::size_t, Lanes<Int>>> outer;  // The variables that the loop reads, as they were.
    for (std::size_t slot = 0; slot < loop.slot; ++slot) {
      if ((loop.operands[3].locals & local_bit(slot)) != 0) outer.emplace_back(slot, variable(slot));
    }
    Lanes<Int> next = variable(loop.slot);
    LaneMask decided = 0;
    for_each_lane(mask, [&](std::size_t lane) {
      for (const auto& [slot, values] : outer) Interpreter::fill(interpreter_.locals_[slot], kEveryLane, values[lane]);
      const Uint64 length = range.length_in(lane);
      if (!add_terms(loop, Uint64(next[lane]), Uint64(range.step[lane]), length, run_[lane]))
        decided |= kLaneBits[lane];
      next[lane] = Int(Uint64(next[lane]) + length * Uint64(range.step[lane]));
    });
    for (const auto& [slot, values] : outer) variable(slot) = values;
    variable(loop.slot) = next;
    interpreter_.varying_ = varying;
    interpreter_.counting_ = counting;
    return decided;
  }

  /// One lane's turn. Returns false if a term decided the result.
  bool add_terms(const Node& loop, Uint64 start, Uint64 step, Uint64 length, Total& total) {
    interpreter_.counting_ = step == 1 ? unshared_bit(loop.slot) : 0;
    for (Uint64 done = 0; done < length && !math_.has_stopped; done += kMostLanes) {
      interpreter_.count_step();
      assign(variable(loop.slot), kEveryLane, [=](std::size_t lane) { return Int(start + (done + lane) * step); });
      const bool had_dropped_nan = math_.has_dropped_nan;
      LaneMask mask = numeric::low_bits(static_cast<int>(std::min<Uint64>(length - done, kMostLanes)));
      const Node& term = after_filters(loop.operands[3], mask);
      if (mask == 0) continue;
      Values scratch;
      const auto& terms = terms_of(term, mask, scratch);
      Total sum = total;  // A copy stays in registers.
      while (mask != 0 && sum.add(math_, terms[first_lane(mask)])) mask &= mask - 1;
      total = sum;
      if (mask == 0) continue;
      math_.require(math_.has_dropped_nan == had_dropped_nan);  // A term past the deciding one may have dropped it.
      return false;
    }
    return true;
  }

  Interpreter& interpreter_;
  Math& math_;
  const Node& node_;
  Lanes<Total> run_;  // Each lane's total of its present run.
};

}  // namespace cubin::expr
