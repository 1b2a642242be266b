// Every sample of a launch must do the work that it does in the case. So it starts from what the launches before it
// left, and what it changes of that is put back before each sample: a sort would otherwise be timed on sorted data.
#pragma once

#include "runner/trial.hpp"

namespace cubin::runner {

/// A plan on the device, and the stretch of its launches that is being timed.
class Contestant {
 public:
  Contestant(const plan::Plan& plan, Workbench& workbench, device::Stopwatch& stopwatch);

  /// Fills the buffers anew.
  void restart();

  /// Runs one launch of a fresh case, to learn what it changes. Launches must be taken in order. `watched` is given
  /// the steps that run kernels, and so may hang.
  void scout(std::size_t launch, const std::function<void(const device::Queueing&)>& watched);

  /// Turns to one launch or, without one, to all. The buffers must be as it finds them in the case.
  void turn_to(std::optional<std::size_t> launch);

  double time_cold();
  double time_hot() { return recording_->replay() / copies_in_graph_; }

  /// Leaves the buffers as the next launch finds them.
  void move_on();

 private:
  /// A buffer's contents, kept on the device.
  struct Snapshot {
    device::Address buffer = 0;
    std::uint64_t size = 0;
    std::unique_ptr<device::Memory> memory;
  };
  using Hashes = std::vector<std::uint64_t>;  // Of each buffer.

  Hashes hashes();
  void queue_work();
  void restore();

  const plan::Plan& plan_;
  Workbench& workbench_;
  device::Stopwatch& stopwatch_;
  std::optional<device_data::Program> program_;
  std::optional<Trial> trial_;
  std::vector<Hashes> before_;      // Each launch, and the end.
  std::vector<Hashes> after_once_;  // Each launch, without its repeats.
  std::optional<std::size_t> launch_;
  std::vector<Snapshot> snapshots_;
  std::unique_ptr<device::Recording> recording_;
  unsigned copies_in_graph_ = 1;
};

}  // namespace cubin::runner
