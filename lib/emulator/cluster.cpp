#include "emulator/cluster.hpp"

#include "support/format.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {

void Cluster::start(std::uint64_t position) {
  async_queue.clear();
  Block& block = blocks_.front();
  block.start(scheduler.start_cluster(position, volume_of(block.info().grid)));
}

Cluster::Round Cluster::run_round() {
  round = {.is_finished = true};
  steps_run_ = 0;
  bool has_run = false;
  for (Block& block : blocks_) {
    has_run |= block.run_round();
    round.is_finished &= block.is_finished();
    steps_run_ += block.ticks();
  }
  if (!has_run) report_deadlock("");
  return round;
}

void Cluster::report_deadlock(std::string_view detail) const {
  const std::string waiting = joined(blocks_, "", std::mem_fn(&Block::describe_waiting));
  throw Violation(Violation::Rule::deadlock, formatted("no thread can go on{}{}", detail, waiting));
}

void Cluster::add_to(StateHash& hash) const {
  for (const Block& block : blocks_) block.add_to(hash);
}

}  // namespace cubin::emulator
