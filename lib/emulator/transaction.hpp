// How blocks run on several cores and still give, on every run, exactly what running them in order would.
//
// The grid is cut into tasks of consecutive blocks. The oldest unfinished task has the turn, and works on memory
// directly. Later ones run ahead: they hold back their writes, and note the span that they read of each region. When
// such a task ends, or does something that cannot be held back (an atomic, a printf, a fault), it waits for the turn.
// If an earlier task has meanwhile written within what it read, it starts again; otherwise its writes are applied.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>

#include "support/bytes.hpp"

namespace cubin::emulator {

/// Byte offsets in a region.
struct Span {
  std::uint64_t begin = ~std::uint64_t{0};
  std::uint64_t end = 0;

  void include(const Span& other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
  [[nodiscard]] bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
};

/// A span for each region.
using Footprint = std::vector<Span>;

struct Task {
  std::uint64_t number = 0;
  std::uint64_t first_block = 0;
  std::uint64_t end_block = 0;
  std::uint64_t turn_at_start = 0;
};

/// The task read stale memory, and must start again. It has the turn now.
struct Conflict : std::exception {};

/// The launch goes on without this task, or has failed.
struct Cancelled : std::exception {};

/// Hands out tasks, and passes the turn along them.
class Sequencer {
 public:
  Sequencer(std::uint64_t blocks, std::size_t workers) : blocks_(blocks), recent_writes_(workers) {}

  std::optional<Task> next_task(std::uint64_t max_blocks);
  void cancel();

 private:
  friend class Transaction;

  std::mutex lock_;
  std::condition_variable turn_passed_;
  std::uint64_t blocks_;
  Task last_;
  std::uint64_t task_count_ = 0;
  std::atomic<std::uint64_t> turn_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  // A ring, by task number: no task is further ahead of the turn than there are workers. Only the turn's holder uses
  // it.
  std::vector<Footprint> recent_writes_;
};

/// One worker's way to global memory.
class Transaction {
 public:
  Transaction(Sequencer& sequencer, std::size_t regions) : sequencer_(sequencer), reads_(regions), writes_(regions) {}

  void begin(const Task& task);

  /// Call before reading.
  void note_read(std::size_t region, const Span& span) {
    if (has_turn_) return;
    reads_[region].include(span);
    if (writes_[region].overlaps(span)) take_turn();  // What it wants may be among the writes that are held back.
  }

  /// Where to put bytes that are meant for `destination`.
  std::uint8_t* place_write(std::size_t region, const Span& span, std::uint8_t* destination) {
    if (!has_turn_ && held_size_ + (span.end - span.begin) > kMaxHeldBytes) take_turn();
    note_direct_write(region, span);
    return has_turn_ ? destination : hold(destination, span.end - span.begin);
  }

  void note_direct_write(std::size_t region, const Span& span) { writes_[region].include(span); }

  /// Waits. May throw Conflict or Cancelled.
  void take_turn();

  /// Takes the turn if it has come. Stale memory can send a task into an endless loop, which this ends.
  void poll();

  /// Passes the turn on. The task must have it.
  void commit();

 private:
  static constexpr std::size_t kMaxHeldBytes = std::size_t{4} << 20;

  struct HeldWrite {
    std::uint8_t* destination;
    std::size_t size;
  };

  std::uint8_t* hold(std::uint8_t* destination, std::size_t size);
  [[nodiscard]] bool has_read_stale_memory() const;
  void forget();

  Sequencer& sequencer_;
  Task task_;
  bool has_turn_ = true;
  Footprint reads_;
  Footprint writes_;
  std::vector<HeldWrite> held_;
  std::unique_ptr<std::array<std::uint8_t, kMaxHeldBytes>> held_bytes_;
  std::size_t held_size_ = 0;
};

}  // namespace cubin::emulator
