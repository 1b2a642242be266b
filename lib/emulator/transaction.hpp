// Speculation: how a grid runs on several cores, and still gives exactly the results of running its clusters in order.
//
// The grid is cut into tasks of consecutive clusters, and each worker thread runs one task at a time, through a
// Transaction. Tasks commit in order. The oldest task that has not committed reads and writes global memory directly.
// All later tasks speculate: they buffer their writes, and record the span of each memory region that they read.
//
// A task stops speculating when it ends, or before it does something that cannot be buffered or undone: an atomic, a
// strong read, a system call, a fault, or a read of its own buffered writes. It then waits until it is the oldest, and
// compares what it read with what the tasks that committed meanwhile wrote. If the spans do not overlap, it applies its
// buffered writes and goes on. If they do, it may have read stale values, so it throws Conflict and runs again from its
// start. It is the oldest by then, so no task runs more than twice.
//
// A check that needs all accesses in order, as the race detector does, buffers its work with the writes (defer).
//
// One span for each region is coarse. That can cause needless conflicts, but never hides one, and it is cheap to keep.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>

#include "emulator/lanes.hpp"
#include "support/bytes.hpp"

namespace cubin::emulator {

/// Byte offsets in a region.
struct Span {
  std::uint64_t begin = ~std::uint64_t{0};
  std::uint64_t end = 0;

  void include(const Span& other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
  [[nodiscard]] bool contains(const Span& other) const { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
};

/// From the lowest byte to the highest of lanes that each access `size` bytes.
[[gnu::always_inline]] inline Span span_of(const VectorRegister& offsets, Mask lanes, unsigned size) {
  const VectorRegister taking_part = predicate_of(lanes);
  std::uint32_t lowest = ~0U;
  std::uint32_t highest = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    lowest = std::min(lowest, offsets[lane] | ~taking_part[lane]);
    highest = std::max(highest, offsets[lane] & taking_part[lane]);
  }
  return {lowest, std::uint64_t{highest} + size};
}

/// A span for each region.
using Footprint = std::vector<Span>;

/// The clusters at positions `first` up to `end`.
struct Task {
  std::uint64_t number = 0;
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t oldest_at_start = 0;
};

/// The task read stale memory, and must start again. It is the oldest now.
struct Conflict : std::exception {};

/// The launch goes on without this task, or has failed.
struct Cancelled : std::exception {};

/// Hands out tasks, and tracks which is the oldest that has not committed.
class TaskQueue {
 public:
  TaskQueue(std::uint64_t clusters, std::size_t workers) : clusters_(clusters), recent_writes_(workers) {}

  std::optional<Task> next_task(std::uint64_t max_clusters);
  void cancel();

 private:
  friend class Transaction;

  std::mutex lock_;
  std::condition_variable oldest_changed_;
  std::uint64_t clusters_;
  Task last_;
  std::uint64_t task_count_ = 0;
  std::atomic<std::uint64_t> oldest_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  // A ring, indexed by task number: there are never more tasks in progress than workers. Only the oldest task uses it.
  std::vector<Footprint> recent_writes_;
};

/// One worker's access to global memory.
class Transaction {
 public:
  Transaction(TaskQueue& tasks, std::size_t regions) : tasks_(tasks), reads_(regions), writes_(regions) {}

  void begin(const Task& task);

  [[nodiscard]] bool is_speculating() const { return !is_oldest_; }

  /// Call before reading, if the task is speculating.
  void note_read(std::size_t region, const Span& span) {
    reads_[region].include(span);
    if (writes_[region].overlaps(span) || is_full()) stop_speculating();  // The bytes may be in the write buffer.
  }

  /// Call before a warp writes.
  void note_write(std::size_t region, const Span& span) {
    if (is_speculating() && is_full()) stop_speculating();
    writes_[region].include(span);
  }

  /// Where a task that is speculating puts the bytes that are meant for `destination`.
  std::uint8_t* buffer(std::uint8_t* destination, std::size_t size) {
    if (buffered_.empty() || buffered_.back().destination + buffered_.back().size != destination)
      start_write(destination);
    buffered_.back().size += size;
    buffer_size_ += size;
    return buffer_->data() + buffer_size_ - size;
  }

  /// Runs `work` once memory is as it would be now if the clusters ran in order. If the task conflicts, it never runs.
  void defer(std::function<void()> work);

  /// How many pieces of work have been deferred in this attempt.
  [[nodiscard]] std::size_t deferred_count() const { return deferred_.size(); }

  /// Changes whenever a task begins, or begins again. No work that was deferred before that is left.
  [[nodiscard]] std::uint64_t attempt() const { return attempt_; }

  /// Waits until the task is the oldest, and applies its buffered writes. May throw Conflict, Cancelled, or
  /// what deferred work throws.
  void stop_speculating();

  /// Stops speculating if that needs no wait. Call it regularly, since stale values can make a task loop for ever.
  void poll();

  /// Makes the next task the oldest. This one must have stopped speculating.
  void commit();

 private:
  static constexpr std::size_t kMaxBufferedBytes = std::size_t{4} << 20;
  static constexpr std::size_t kMaxWarpBytes = 4096;  // More than one access buffers, with its unset bits.
  static constexpr std::size_t kMaxDeferred = 16384;

  struct BufferedWrite {
    std::uint8_t* destination;  ///< Null where the next deferred work goes.
    std::size_t size;
  };

  [[nodiscard]] bool is_full() const {
    return buffer_size_ > kMaxBufferedBytes - kMaxWarpBytes || deferred_.size() >= kMaxDeferred;
  }
  [[nodiscard]] bool has_read_stale_memory() const;
  void start_write(std::uint8_t* destination);
  void discard();

  TaskQueue& tasks_;
  Task task_;
  std::uint64_t attempt_ = 0;
  bool is_oldest_ = true;
  Footprint reads_;
  Footprint writes_;
  std::vector<BufferedWrite> buffered_;
  std::vector<std::function<void()>> deferred_;
  std::unique_ptr<std::array<std::uint8_t, kMaxBufferedBytes>> buffer_;
  std::size_t buffer_size_ = 0;
};

}  // namespace cubin::emulator
