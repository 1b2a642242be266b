#pragma once

#include <sys/types.h>

#include "support/deadline.hpp"
#include "worker/kernel_output.hpp"
#include "worker/turn.hpp"

namespace cubin::worker {

/// How a turn ended.
struct Outcome {
  enum class Kind : std::uint8_t {
    finished,
    out_of_time,  ///< Some time limit passed, even if that only shortened an explanation.
    crashed,
    postponed,
    must_run_alone,
  };

  Kind kind = Kind::finished;
  Result result{};
  double margin_seconds = 0;  ///< For `out_of_time`: a delay this short is within the noise of that limit.
};

/// The supervisor's handle on a forked process that runs one case at a time.
class Worker {
 public:
  /// `unfinished` is the result so far of the first case that it will be given. The process closes `foreign`, the
  /// descriptors of the other workers. Throws a Shortage if it cannot start.
  Worker(const Role& role, const Work& work, std::span<const int> foreign, std::optional<Result> unfinished = {});
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  void start(const Assignment& assignment);

  /// True after a fault, a timeout or a crash.
  [[nodiscard]] bool is_stopped() const { return pid_ == 0; }

  /// The one that it has announced, if any.
  [[nodiscard]] const std::optional<Gpu>& gpu() const { return gpu_; }

  /// Readable when take_message() will not wait.
  [[nodiscard]] int descriptor() const { return channel_.number(); }
  [[nodiscard]] int output_descriptor() const { return output_.descriptor(); }
  [[nodiscard]] double seconds_left() const;

  // Each returns the current turn's outcome, if it has ended.
  std::optional<Outcome> take_message();
  std::optional<Outcome> check_deadline();

 private:
  int stop();
  Outcome finish(Outcome outcome);

  KernelOutput output_;
  Descriptor channel_;
  pid_t pid_ = 0;
  std::optional<Gpu> gpu_;
  std::optional<Deadline> deadline_;
  Bytes if_expired_;  // A Result, as CBOR.
};

}  // namespace cubin::worker
