#pragma once

#include <sys/types.h>

#include <functional>

#include "result/watchdog.hpp"
#include "support/deadline.hpp"
#include "worker/kernel_output.hpp"

namespace cubin::worker {

/// Runs the case with this index. `worker` is the number of the calling worker, which its replacements keep.
using Work = std::function<Result(std::size_t index, unsigned worker, Watchdog&)>;

/// The supervisor's handle on a forked process that runs one case at a time.
class Worker {
 public:
  /// `unfinished` is the result so far of the first case that it will be given.
  Worker(unsigned number, const Work& work, std::optional<Result> unfinished = {});
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  void start(std::size_t index);
  [[nodiscard]] std::optional<std::size_t> current_case() const { return current_case_; }

  /// True after a fault, a timeout or a crash.
  [[nodiscard]] bool is_stopped() const { return pid_ == 0; }

  /// Readable when take_message() will not wait.
  [[nodiscard]] int descriptor() const { return channel_.number(); }
  [[nodiscard]] double seconds_left() const;

  // Each returns the current case's result, if it has ended.
  std::optional<Result> take_message();
  std::optional<Result> check_deadline();

 private:
  int stop();
  Result finish(Result result);

  KernelOutput output_;
  Descriptor channel_;
  pid_t pid_ = 0;
  std::optional<std::size_t> current_case_;
  std::optional<Deadline> deadline_;
  Bytes if_expired_;  // A Result, as CBOR.
};

}  // namespace cubin::worker
