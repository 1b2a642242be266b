#include "emulator/cluster.hpp"

#include "support/format.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {

void Cluster::start(std::uint64_t index) {
  scheduler.start_cluster(index);
  blocks_.front().start(index);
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

std::string Cluster::describe_waiting() const { return joined(blocks_, "", std::mem_fn(&Block::describe_waiting)); }

void Cluster::report_deadlock(std::string_view detail) const {
  throw Violation(Violation::Rule::deadlock, formatted("no thread can go on{}{}", detail, describe_waiting()));
}

void Cluster::add_to(StateHash& hash) const {
  for (const Block& block : blocks_) block.add_to(hash);
}

}  // namespace cubin::emulator
