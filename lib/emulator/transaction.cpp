#include "emulator/transaction.hpp"

namespace cubin::emulator {

std::optional<Task> TaskQueue::next_task(std::uint64_t max_clusters) {
  const std::scoped_lock lock(lock_);
  if (is_cancelled_ || last_.end == clusters_) return std::nullopt;
  last_ = {task_count_++, last_.end, std::min(clusters_, last_.end + max_clusters), oldest_};
  return last_;
}

void TaskQueue::cancel() {
  const std::scoped_lock lock(lock_);
  is_cancelled_ = true;
  oldest_changed_.notify_all();
}

void Transaction::begin(const Task& task) {
  task_ = task;
  is_oldest_ = task.number == task.oldest_at_start;
  discard();
}

void Transaction::discard() {
  ++attempt_;
  std::fill(reads_.begin(), reads_.end(), Span());
  std::fill(writes_.begin(), writes_.end(), Span());
  buffered_.clear();
  deferred_.clear();
  buffer_size_ = 0;
}

[[gnu::noinline]] void Transaction::start_write(std::uint8_t* destination) {
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<decltype(buffer_)::element_type>();
  buffered_.push_back({destination, 0});
}

void Transaction::defer(std::function<void()> work) {
  if (is_oldest_) return work();
  buffered_.push_back({nullptr, 0});
  deferred_.push_back(std::move(work));
}

bool Transaction::has_read_stale_memory() const {
  for (std::uint64_t earlier = task_.oldest_at_start; earlier < task_.number; ++earlier) {
    const Footprint& written = tasks_.recent_writes_[earlier % tasks_.recent_writes_.size()];
    for (std::size_t region = 0; region < written.size(); ++region) {
      if (written[region].overlaps(reads_[region])) return true;
    }
  }
  return false;
}

[[gnu::noinline]] void Transaction::stop_speculating() {
  if (is_oldest_) return;
  {
    std::unique_lock lock(tasks_.lock_);
    tasks_.oldest_changed_.wait(lock, [this] { return tasks_.oldest_ == task_.number || tasks_.is_cancelled_; });
    if (tasks_.is_cancelled_) throw Cancelled();
  }
  is_oldest_ = true;
  if (has_read_stale_memory()) {
    discard();
    throw Conflict();
  }
  std::size_t offset = 0;
  auto work = deferred_.begin();
  for (const BufferedWrite& write : buffered_) {
    if (write.destination == nullptr) {
      (*work++)();
    } else {
      std::memcpy(write.destination, buffer_->data() + offset, write.size);
    }
    offset += write.size;
  }
}

void Transaction::poll() {
  if (!is_oldest_ && (tasks_.oldest_ == task_.number || tasks_.is_cancelled_)) stop_speculating();
}

void Transaction::commit() {
  tasks_.recent_writes_[task_.number % tasks_.recent_writes_.size()] = writes_;
  const std::scoped_lock lock(tasks_.lock_);
  ++tasks_.oldest_;
  tasks_.oldest_changed_.notify_all();
}

}  // namespace cubin::emulator
