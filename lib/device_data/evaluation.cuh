// Device code that translated expressions build on: buffer reads, loops and reductions.
//
// A thread that cannot go on sets `has_stopped`. Either it read an element that no kernel wrote, which `stop` then
// names, or it met an error or an integer beyond 64 bits, and the host must repeat the work.
//
// A long reduction for few elements is "spread" over the grid. Its outer loop is cut into runs of consecutive
// iterations, one for each thread. There is one launch, or stage, for each spread reduction in the expression, and then
// a last one. In stage n, every thread evaluates the expression up to reduction n, stores the result of its own run,
// and stops. Later stages merge the stored results in order, which gives the host's bits.
#pragma once

#include "device_data/grid.cuh"
#include "expr/operators.hpp"

namespace cubin::device_data {

using expr::Int64;
using expr::Op;

/// The status of a thread's evaluation so far.
struct Outcome : expr::Int64Arithmetic {
  static constexpr bool kTakesAnyIndex = false;  ///< Whether a source may be asked for elements past its array's end.

  Stop stop;
  Int64 decided_at = 0;  ///< The outer loop's value at the term that decided the latest `all` or `any`.
};

enum class Schedule {
  one_thread,
  spread,
  spread_single_terms,  ///< Spread, and no iteration of the outer loop gives more than one term.
};

/// The base class of translated expressions. Each thread has its own object.
class Evaluation : public Outcome {
 public:
  __device__ explicit Evaluation(const FillJob& job) : job_(job) {}

 protected:
  struct Range {
    Int64 start;
    Int64 step;
    Word count;
  };

  __device__ expr::Int64Arithmetic& math() { return *this; }

  __device__ Word checked_index(Int64 index, Word limit) {
    require(is_index_below(index, limit));
    return index;
  }

  __device__ Word read(ElementType type, Word array, Word index) { return has_stopped ? 0 : load(type, array, index); }

  /// Reads a buffer that started as poison, and stops at an element that no kernel wrote.
  __device__ Word read_written(const Poison& poison, Word array, Word unwritten, Word index) {
    const Word bits = read(poison.type, array, index);
    if (!has_stopped && !poison.is_small() && poison.may_give(bits) && bits == poison.at(index) &&
        is_set(unwritten, index)) {
      stop = {poison.buffer, index};
      has_stopped = true;
    }
    return bits;
  }

  __device__ Range range(Int64 start, Int64 stop, Int64 step) { return {start, step, range_length(start, stop, step)}; }

  /// Calls `body` until it returns false. Returns false if it did.
  template <typename Body>
  __device__ bool loop(const Range& range, Body body) {
    Word at = range.start;
    for (Word left = range.count; left != 0 && !has_stopped; --left, at += range.step) {
      if (++steps_ % 1024 == 0) require(elapsed() < Int64(job_.nanoseconds) && run_ <= latest(status.last_run));
      if (!body(Int64(at))) return false;
    }
    return true;
  }

  /// `body(value, take)` passes `take` the terms for one value of the outer loop, for as long as `take` returns true.
  template <Op Reduction, typename Term, Schedule How, typename Body>
  __device__ auto reduce(const Range& range, Body body) {
    using Total = expr::Accumulator<Reduction, Term>;
    if (!Total::kCanStopEarly) require(range.count / kMostRuns <= job_.nanoseconds);  // Or it cannot finish in time.
    Total total;
    if constexpr (How != Schedule::one_thread) {
      // A rounded sum must keep the runs of numeric/summation.hpp. But one run may be cut into single terms, since
      // merging those adds them in the same order.
      const bool allows_any_runs =
          !Total::kIsRounded || (How == Schedule::spread_single_terms && range.count <= kShortestSummedRun);
      total = spread<Total>(range, run_length(range.count, allows_any_runs ? 1 : kShortestSummedRun), body);
    } else if constexpr (Total::kIsRounded) {
      const Word length = run_length(range.count);
      for (Word first = 0; first < range.count && !has_stopped; first += length)
        total.merge(math(), accumulate<Total>(part(range, first, length), body));
    } else {
      total = accumulate<Total>(range, body);
    }
    require(!total.is_undefined());
    return total.result(math());
  }

  /// Records the result of an assertion's outermost reduction.
  template <typename Value>
  __device__ Value traced(unsigned number, Value value) {
    if (thread_number() == 0 && !has_stopped)
      reinterpret_cast<TracedReduction*>(job_.trace)[number] = {1, bit_cast<Word>(value), decided_at};
    return value;
  }

 private:
  __device__ static Range part(const Range& range, Word first, Word length) {
    return {Int64(range.start + first * range.step), range.step,
            length < range.count - first ? length : range.count - first};
  }

  template <typename Total, typename Body>
  __device__ Total accumulate(const Range& range, Body body) {
    Total total;
    const auto take = [&](auto term) { return total.add(math(), term); };
    loop(range, [&](Int64 value) {
      const bool goes_on = body(value, take);
      if (Total::kCanStopEarly && !goes_on) decided_at = value;
      return goes_on;
    });
    return total;
  }

  template <typename Total, typename Body>
  __device__ Total spread(const Range& range, Word length, Body body) {
    struct alignas(16) Stored {
      Total partial;
      Outcome outcome;
    };
    static_assert(sizeof(Stored) == kPartialBytes);
    const Word stage = stages_seen_++;
    Stored* const stored = reinterpret_cast<Stored*>(job_.partials) + stage * kMostRuns;
    const Word runs = range.count == 0 ? 0 : (range.count - 1) / length + 1;
    Total total;
    if (stage == job_.stage && !has_stopped && thread_number() < runs) {
      run_ = thread_number();
      const Total partial = accumulate<Total>(part(range, run_ * length, length), body);
      stored[run_] = {partial, *this};
      if (!total.merge(math(), partial) || has_stopped) atomicMin(&status.last_run, run_);
    }
    has_stopped |= stage == job_.stage;
    for (Word run = 0; run < runs && !has_stopped; ++run) {
      const Stored each = stored[run];
      has_dropped_nan |= each.outcome.has_dropped_nan;
      has_stopped = each.outcome.has_stopped;
      stop = each.outcome.stop;
      decided_at = each.outcome.decided_at;
      if (!total.merge(math(), each.partial)) break;
    }
    return total;
  }

  FillJob job_;
  Word stages_seen_ = 0;
  Word run_ = 0;  // This thread's run of a spread reduction.
  unsigned steps_ = 0;
};

}  // namespace cubin::device_data
