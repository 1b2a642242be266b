// 32 threads that run in lockstep until they branch apart.
//
// Lanes that have diverged form separate paths. By default the path at the lowest step runs, and paths that reach the
// same step merge, so lanes reconverge where their branches join (statement_order.hpp). A path that spins on a flag
// yields until the other paths have run, so that a lane which holds a lock gets to release it. Other loops do not
// yield, since much code relies on lanes reconverging after them.
#pragma once

#include "emulator/copy_queue.hpp"
#include "emulator/observer.hpp"
#include "emulator/paths.hpp"
#include "emulator/scheduler.hpp"
#include "emulator/stacks.hpp"
#include "emulator/unset/tracker.hpp"

namespace cubin::emulator {

class Block;

class Warp {
 public:
  Warp(Block& block, Scheduler& scheduler, std::uint32_t index);

  /// Call once, when the block is complete.
  void compute_invariants();

  /// Goes back to the start of the kernel.
  void reset();

  /// Runs until the warp ends, must wait, or has looped often. False if it could not run at all.
  bool run_time_slice();

  // For handlers.

  [[nodiscard]] VectorRegister* registers(RegisterIndex index) { return registers_.get() + index; }
  [[nodiscard]] VectorRegister* operand(const Step& step, std::size_t index) { return registers(step.operands[index]); }
  [[nodiscard]] Block& block() const { return block_; }
  [[nodiscard]] Scheduler& scheduler() const { return scheduler_; }
  [[nodiscard]] UnsetTracker* unset() const { return unset_.get(); }  ///< Null if unset values are not tracked.
  [[nodiscard]] std::uint32_t index() const { return index_; }
  [[nodiscard]] std::uint32_t first_thread() const { return index_ * kWarpSize; }
  [[nodiscard]] const VectorRegister& thread_indexes(unsigned axis) const { return thread_indexes_[axis]; }
  [[nodiscard]] Mask live() const { return live_; }  ///< The lanes that have not exited.
  [[nodiscard]] std::uint32_t current_step() const { return next_step_ - 1; }
  [[nodiscard]] Actor actor(Mask lanes) const { return {first_thread(), lanes, current_step()}; }

  /// The other running lanes go on with the next step. May be called several times by one handler.
  void jump(Mask lanes, std::uint32_t target);
  void exit(Mask lanes);

  /// Holds the lanes until all live lanes in `members` have arrived, and then runs `step.inner` for all of them. For a
  /// collective or a barrier that is not aligned, they may arrive at different steps that do the same.
  void converge(const Step& step, Mask lanes, Mask members);

  /// Tells the observers that the lanes have waited for each other at the step.
  void note_converged(const Step& step, Mask lanes);

  /// Stops the whole warp until leave_barrier().
  void wait_at_barrier(unsigned barrier);
  void leave_barrier() { barrier_.reset(); }
  [[nodiscard]] std::optional<unsigned> barrier() const { return barrier_; }

  // These three tell a spin loop from a loop that makes progress.

  /// Reading the same flag again and again is polling.
  void note_flag_read(unsigned lane, std::uint64_t address);
  void note_atomic_change() { iteration_.changed_memory = true; }

  /// The running lanes fenced or slept, which is the sign of a loop that polls with plain loads.
  void note_pause();

  /// Ends the time slice after this step.
  void preempt() {
    loops_left_ = 0;
    reschedule();
  }

  /// The thread's name, `what` it did, and where in the code.
  [[nodiscard]] std::string describe(unsigned lane, std::string_view what) const;
  [[noreturn]] void fault(unsigned lane, std::string_view what) const;

  /// Where each group of live lanes stands, and what it is doing there.
  struct Position {
    std::uint32_t step;
    Mask lanes;
    std::string activity;
  };
  [[nodiscard]] std::vector<Position> positions() const;

  void add_to(StateHash& hash) const;

  /// The engine must be one that has groups.
  [[nodiscard]] CopyQueue& copies(Engine engine) { return copies_[static_cast<std::size_t>(engine)]; }

  Stacks stacks;
  std::uint64_t slept = 0;  ///< In nanoseconds.

 private:
  struct Free {
    void operator()(VectorRegister* registers) const { std::free(registers); }
  };
  /// Lanes that wait in converge() for other members.
  struct Waiter {
    const Step* step;
    Path resumes;
    Mask members;
  };

  template <bool kTracksUnset>
  void run_path();
  Mask lanes_past_guard(const Step& step);
  void reset_registers();
  void run_converged(const Step& step, Mask lanes);
  void check_aligned(const Step& step, Mask lanes) const;
  bool pick_path();
  void note_loop(Mask lanes);
  void reschedule() { stop_step_ = 0; }
  void release_converged();

  Block& block_;
  Scheduler& scheduler_;
  std::uint32_t index_;
  const Function& kernel_;
  Mask threads_;                                     // The lanes that the block has threads for.
  std::unique_ptr<VectorRegister, Free> registers_;  // Aligned, so that no vector straddles two cache lines.
  std::unique_ptr<UnsetTracker> unset_;
  std::array<CopyQueue, kGroupEngines> copies_;

  Mask live_ = 0;
  Mask running_ = 0;
  std::uint32_t next_step_ = 0;
  std::uint32_t stop_step_ = 0;  // At this step the running path stops, and a path is picked again.
  bool has_jumped_ = false;      // The running path goes on, but not with the step after the last.
  Paths ready_;
  std::vector<Waiter> waiters_;
  std::optional<unsigned> barrier_;
  std::uint32_t barrier_step_ = 0;

  Mask yielded_ = 0;
  struct Iteration {
    bool polled = false;
    bool changed_memory = false;
  } iteration_;  // What has happened since the last backward branch.
  PerLane<std::array<std::uint64_t, 2>> recent_flags_{};
  bool has_read_flags_ = false;
  bool has_communicated_ = false;  // Whether this time slice has read a flag, fenced or slept.
  std::uint32_t spin_count_ = 0;
  std::uint32_t loops_left_ = 0;
  std::uint32_t free_picks_left_ = 0;  // Of a path other than the one that is furthest behind.

  std::array<VectorRegister, 3> thread_indexes_;
};

}  // namespace cubin::emulator
