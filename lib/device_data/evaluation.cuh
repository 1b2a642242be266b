// The generators of translated expressions.
#pragma once

#include "device_data/arithmetic.cuh"

namespace cubin::device_data {

extern "C" {
__device__ Findings findings;
}

__device__ Word thread_number() { return Word{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ Word thread_count() { return Word{gridDim.x} * blockDim.x; }
__device__ Word latest(const Word& shared) { return *static_cast<const volatile Word*>(&shared); }

enum class Fold { sum, least, greatest, all, any };

/// Whether a reduction is one thread's work, or its runs are spread over all threads. A float sum's runs are those of
/// numeric/summation.hpp. But where each value of the `for` gives one term, runs of one add up as a single run does.
enum class Runs { own, spread, spread_single_terms };

/// What some of a generator's terms come to.
template <typename Value>
struct Partial {
  Value value = 0;  ///< For all and any, whether a term has settled it. For least and greatest, NaN is left out.
  bool is_empty = true;
  bool starts_with_nan = false;
  bool has_nan = false;
};

/// One for each thread and source of elements.
class Evaluation : public Arithmetic {
 public:
  __device__ explicit Evaluation(const MakeJob& job) : job_(job) {}

 protected:
  struct Range {
    Whole start;
    Whole step;
    Word count;
  };

  __device__ Range range(Whole start, Whole stop, Whole step) {
    if (!require(step != 0) || (step > 0 ? start >= stop : start <= stop)) return {start, step, 0};
    if (step == 1) return {start, step, Word(stop) - Word(start)};
    const Word distance = step > 0 ? Word(stop) - Word(start) : Word(start) - Word(stop);
    return {start, step, (distance - 1) / (step > 0 ? Word(step) : -Word(step)) + 1};
  }

  /// Calls `body` until it returns false. Returns whether it got to the end.
  template <typename Body>
  __device__ bool loop(const Range& range, Body body) {
    Word at = range.start;
    for (Word left = range.count; left != 0 && !has_stopped; --left, at += range.step) {
      if (++steps_ % 1024 == 0) require(elapsed() < Whole(job_.nanoseconds) && run_ <= latest(findings.last_run));
      if (!body(Whole(at))) return false;
    }
    return true;
  }

  /// `body(value, take)` gives `take` the terms for one value of the first `for`, for as long as that returns true.
  template <Fold F, typename Value, Runs R, typename Body>
  __device__ Value reduce(const Range& range, Body body) {
    constexpr bool keeps_order = F == Fold::sum && Value(0.5) != 0;
    if (F != Fold::all && F != Fold::any) require(range.count / kMostRuns <= job_.nanoseconds);  // Or it has no hope.
    Partial<Value> total;
    if constexpr (R != Runs::own) {
      const bool takes_any_runs = !keeps_order || (R == Runs::spread_single_terms && range.count <= kShortestSummedRun);
      total = spread<F, Value>(range, run_length(range.count, takes_any_runs ? 1 : kShortestSummedRun), body);
    } else if constexpr (keeps_order) {
      const Word length = run_length(range.count);
      for (Word first = 0; first < range.count && !has_stopped; first += length)
        merge<F>(total, walk<F, Value>(part(range, first, length), body));
    } else {
      total = walk<F, Value>(range, body);
    }
    if (F == Fold::sum || F == Fold::any) return total.value;
    if (F == Fold::all) return total.value == 0;
    if (total.starts_with_nan) return quiet_nan();
    require(!total.is_empty);
    has_dropped_nan |= total.has_nan;
    return total.value;
  }

 private:
  __device__ static Range part(const Range& range, Word first, Word length) {
    return {Whole(range.start + first * range.step), range.step,
            length < range.count - first ? length : range.count - first};
  }

  /// Returns whether later terms can still matter.
  template <Fold F, typename Value>
  __device__ bool merge(Partial<Value>& total, const Partial<Value>& next) {
    if constexpr (F == Fold::least || F == Fold::greatest) {
      if (total.is_empty && !total.has_nan) total.starts_with_nan = next.starts_with_nan;
      total.has_nan |= next.has_nan;
      if (next.is_empty) return true;
      const Value best = F == Fold::least ? least(total.value, next.value) : greatest(total.value, next.value);
      total.value = total.is_empty ? next.value : best;
      total.is_empty = false;
      return true;
    } else {
      total.value = add(total.value, next.value);
      return F == Fold::sum || total.value == 0;
    }
  }

  template <Fold F, typename Value, typename Body>
  __device__ Partial<Value> walk(const Range& range, Body body) {
    Partial<Value> total;
    const auto take = [&](auto term) {
      const bool is_nan = term != term;
      if (F == Fold::all || F == Fold::any) {
        has_dropped_nan |= is_nan;
        return merge<F>(total, Partial<Value>{Value((term != 0) == (F == Fold::any))});
      }
      return merge<F>(total, Partial<Value>{Value(term), is_nan, is_nan, is_nan});
    };
    loop(range, [&](Whole value) { return body(value, take); });
    return total;
  }

  /// Every thread takes the same course up to the reduction of the job's stage. There each does one run, stores what
  /// that comes to, and stops. In later stages, they all add up what was stored.
  template <Fold F, typename Value, typename Body>
  __device__ Partial<Value> spread(const Range& range, Word length, Body body) {
    struct alignas(16) Stored {
      Partial<Value> partial;
      Outcome outcome;
    };
    static_assert(sizeof(Stored) == kPartialBytes);
    const Word stage = stages_seen_++;
    Stored* const stored = reinterpret_cast<Stored*>(job_.partials) + stage * kMostRuns;
    const Word runs = range.count == 0 ? 0 : (range.count - 1) / length + 1;
    Partial<Value> total;
    if (stage == job_.stage && !has_stopped && thread_number() < runs) {
      run_ = thread_number();
      const Partial<Value> partial = walk<F, Value>(part(range, run_ * length, length), body);
      stored[run_] = {partial, *this};
      if (!merge<F>(total, partial) || has_stopped) atomicMin(&findings.last_run, run_);
    }
    has_stopped |= stage == job_.stage;
    for (Word run = 0; run < runs && !has_stopped; ++run) {
      const Stored each = stored[run];
      has_dropped_nan |= each.outcome.has_dropped_nan;
      has_stopped = each.outcome.has_stopped;
      stop = each.outcome.stop;
      if (!merge<F>(total, each.partial)) break;
    }
    return total;
  }

  __device__ static Whole elapsed() {
    Word now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    Word start = latest(findings.start_time);
    if (start == 0) start = atomicCAS(&findings.start_time, 0, now);
    return start == 0 ? 0 : Whole(now - start);
  }

  MakeJob job_;
  Word stages_seen_ = 0;
  Word run_ = 0;
  unsigned steps_ = 0;
};

}  // namespace cubin::device_data
