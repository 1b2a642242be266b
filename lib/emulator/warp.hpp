// 32 threads that run in step for as long as they agree.
//
// Lanes that branch apart become separate paths. The path at the lowest step runs, and paths that reach the same step
// merge. A path that keeps polling memory in a loop is set aside until the others have had their turn, so that a lane
// which holds a lock gets to release it. Other loops are waited for, since much code relies on lanes meeting after
// them.
#pragma once

#include "emulator/stacks.hpp"

namespace cubin::emulator {

class Block;

/// A cp.async that has read its source, and reaches shared memory when it is waited for.
struct PendingCopy {
  std::uint32_t destination = 0;
  std::uint8_t size = 0;
  std::uint64_t group = 0;
  std::array<std::uint8_t, 16> bytes{};
};

struct AsyncCopies {
  std::vector<PendingCopy> pending;
  std::uint64_t committed_groups = 0;
};

class Warp {
 public:
  Warp(Block& block, std::uint32_t index);

  /// Starts the kernel anew.
  void reset();

  /// Runs until the warp ends, must wait, or has had a fair share.
  void run();

  [[nodiscard]] bool can_run() const { return !ready_.empty() && !barrier_; }

  // For handlers.

  [[nodiscard]] Plane* planes(PlaneIndex index) { return &registers_[index]; }
  [[nodiscard]] Block& block() const { return block_; }
  [[nodiscard]] std::uint32_t index() const { return index_; }
  [[nodiscard]] std::uint32_t first_thread() const { return index_ * kWarpSize; }
  [[nodiscard]] Mask live() const { return live_; }
  [[nodiscard]] std::uint32_t current_step() const { return next_step_ - 1; }

  /// The other running lanes go on with the next step. May be called several times by one handler.
  void jump(Mask lanes, std::uint32_t target);
  void exit(Mask lanes);

  /// Holds the lanes until all live ones among `members` have come to a step with the same `inner` and `mode`, and
  /// then runs `inner` for all of them. With `same_step`, it must be this very step.
  void meet(const Step& step, Mask lanes, Mask members, bool same_step);

  /// Stops the whole warp until leave_barrier().
  void wait_at_barrier(unsigned barrier);
  void leave_barrier() { barrier_.reset(); }
  [[nodiscard]] std::optional<unsigned> barrier() const { return barrier_; }

  /// Says that a lane used an address through which threads may communicate. Using it again and again is polling.
  void note_flag_use(unsigned lane, std::uint64_t address);

  /// Says that an atomic changed memory, so that a loop around it may be getting somewhere.
  void note_atomic_change() { iteration_.changed_memory = true; }

  /// Says that the running lanes fenced or slept, as loops do that wait on plain loads.
  void note_pause();

  /// "block [0, 0, 0], thread [5, 0, 0]"
  [[nodiscard]] std::string thread_name(unsigned lane) const;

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

  void add_to(Fingerprint& fingerprint) const;

  Stacks stacks;
  PerLane<AsyncCopies> copies;
  std::uint64_t slept = 0;  ///< Nanoseconds.

 private:
  struct Path {
    std::uint32_t step;
    Mask lanes;
  };
  struct Meeting {
    const Step* step;
    Path resumes;
    Mask members;
    bool same_step;
  };

  bool pick_path();
  void make_ready(Path path);
  void note_loop(Mask lanes);
  void reschedule() { stop_step_ = 0; }
  void hold_complete_meetings();

  Block& block_;
  std::uint32_t index_;
  std::vector<Plane> registers_;

  Mask live_ = 0;
  Mask running_ = 0;
  std::uint32_t next_step_ = 0;
  std::uint32_t stop_step_ = 0;  // The running path gives way when it gets this far.
  std::vector<Path> ready_;      // In order of step.
  std::vector<Meeting> meetings_;
  std::optional<unsigned> barrier_;
  std::uint32_t barrier_step_ = 0;

  Mask set_aside_ = 0;
  struct Iteration {
    bool polled = false;
    bool changed_memory = false;
  } iteration_;  // What has happened since the last backward branch.
  PerLane<std::array<std::uint64_t, 2>> recent_flags_{};
  bool has_communicated_ = false;  // In this share, as is the next.
  std::uint32_t impatience_ = 0;
  std::uint32_t loops_left_ = 0;
};

}  // namespace cubin::emulator
