#pragma once

#include "emulator/launch.hpp"
#include "emulator/race_detector.hpp"
#include "emulator/transaction.hpp"
#include "emulator/warp.hpp"

namespace cubin::emulator {

/// A shared variable, or the dynamic shared memory, in a block's storage.
struct SharedWindow : SharedVariable {
  std::uint32_t offset = 0;

  [[nodiscard]] bool holds(std::uint32_t start, std::uint32_t length) const {
    return length <= size && start - address <= size - length;
  }
};

/// A warp's arrival at a barrier.
struct Arrival {
  unsigned barrier = 0;
  std::optional<std::uint32_t> threads;  ///< How many take part. Empty for all.
  bool waits = true;
  std::uint32_t true_votes = 0;
  std::uint32_t votes = 0;
};

/// The warps, shared memory and barriers of a thread block. One object serves for block after block.
class Block {
 public:
  static constexpr unsigned kBarriers = 16;

  Block(const Launch& launch, Transaction& transaction);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  void start(std::uint64_t index);

  struct Round {
    bool is_finished = false;
    bool polled = false;  ///< It may be waiting for another block.
    bool wrote_global = false;
  };

  /// Gives each warp a share. Throws a deadlock if none can run.
  Round run_round();

  /// A line for each place at which threads are waiting.
  [[nodiscard]] std::string describe_waiting() const;

  void add_to(Fingerprint& fingerprint) const;

  // For warps and handlers.

  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] const Program& program() const { return launch_.program; }
  [[nodiscard]] Transaction& transaction() const { return transaction_; }
  [[nodiscard]] std::uint64_t index() const { return index_; }
  [[nodiscard]] std::uint32_t thread_count() const { return static_cast<std::uint32_t>(volume_of(launch_.block)); }
  [[nodiscard]] std::string thread_name(std::uint32_t thread) const;

  [[nodiscard]] const std::vector<SharedWindow>& shared_windows() const { return windows_; }
  [[nodiscard]] std::uint8_t* shared_data() { return shared_.data(); }

  /// Null unless races are sought.
  [[nodiscard]] RaceDetector* races() { return races_ ? &*races_ : nullptr; }

  /// Time is the number of steps that the block has run, so that timers too read the same on every run.
  void tick() { ++ticks_; }
  [[nodiscard]] std::uint64_t ticks() const { return ticks_; }

  void note_poll() { round_.polled = true; }
  void note_global_write() { round_.wrote_global = true; }
  void note_exit(Warp& warp, Mask lanes);

  /// Orders the memory accesses of lanes that have met.
  void synchronize(const Warp& warp, Mask lanes);

  /// Those that wait find the counts of true votes and of all votes in the first two exchange planes.
  void arrive(Warp& warp, const Arrival& arrival);

 private:
  struct Barrier {
    std::uint32_t warps = 0;
    Arrival total;
    RaceDetector::Knowledge knowledge;
  };

  void release_if_complete(unsigned number);

  const Launch& launch_;
  Transaction& transaction_;
  std::vector<SharedWindow> windows_;
  Bytes shared_;
  std::vector<Warp> warps_;

  std::uint64_t index_ = 0;
  std::uint32_t live_warps_ = 0;
  std::array<Barrier, kBarriers> barriers_;
  std::optional<RaceDetector> races_;
  RaceDetector::Knowledge of_exited_;
  std::uint64_t ticks_ = 0;
  Round round_;
};

}  // namespace cubin::emulator
