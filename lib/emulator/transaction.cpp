#include "emulator/transaction.hpp"

namespace cubin::emulator {

std::optional<Task> Sequencer::next_task(std::uint64_t max_blocks) {
  const std::scoped_lock lock(lock_);
  if (is_cancelled_ || last_.end_block == blocks_) return std::nullopt;
  last_ = {task_count_++, last_.end_block, std::min(blocks_, last_.end_block + max_blocks), turn_};
  return last_;
}

void Sequencer::cancel() {
  const std::scoped_lock lock(lock_);
  is_cancelled_ = true;
  turn_passed_.notify_all();
}

void Transaction::begin(const Task& task) {
  task_ = task;
  has_turn_ = task.number == task.turn_at_start;
  forget();
}

void Transaction::forget() {
  std::fill(reads_.begin(), reads_.end(), Span());
  std::fill(writes_.begin(), writes_.end(), Span());
  held_.clear();
  held_size_ = 0;
}

std::uint8_t* Transaction::hold(std::uint8_t* destination, std::size_t size) {
  if (!held_bytes_) held_bytes_ = std::make_unique_for_overwrite<decltype(held_bytes_)::element_type>();
  if (!held_.empty() && held_.back().destination + held_.back().size == destination) {
    held_.back().size += size;
  } else {
    held_.push_back({destination, size});
  }
  held_size_ += size;
  return held_bytes_->data() + held_size_ - size;
}

bool Transaction::has_read_stale_memory() const {
  for (std::uint64_t earlier = task_.turn_at_start; earlier < task_.number; ++earlier) {
    const Footprint& written = sequencer_.recent_writes_[earlier % sequencer_.recent_writes_.size()];
    for (std::size_t region = 0; region < written.size(); ++region) {
      if (written[region].overlaps(reads_[region])) return true;
    }
  }
  return false;
}

void Transaction::take_turn() {
  if (has_turn_) return;
  {
    std::unique_lock lock(sequencer_.lock_);
    sequencer_.turn_passed_.wait(lock, [this] { return sequencer_.turn_ == task_.number || sequencer_.is_cancelled_; });
    if (sequencer_.is_cancelled_) throw Cancelled();
  }
  has_turn_ = true;
  if (has_read_stale_memory()) {
    forget();
    throw Conflict();
  }
  std::size_t offset = 0;
  for (const HeldWrite& write : held_) {
    std::memcpy(write.destination, held_bytes_->data() + offset, write.size);
    offset += write.size;
  }
}

void Transaction::poll() {
  if (!has_turn_ && (sequencer_.turn_ == task_.number || sequencer_.is_cancelled_)) take_turn();
}

void Transaction::commit() {
  sequencer_.recent_writes_[task_.number % sequencer_.recent_writes_.size()] = writes_;
  const std::scoped_lock lock(sequencer_.lock_);
  ++sequencer_.turn_;
  sequencer_.turn_passed_.notify_all();
}

}  // namespace cubin::emulator
