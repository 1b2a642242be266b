#include "emulator/cluster.hpp"

#include "support/format.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {

Cluster::Cluster(const Launch& launch, Transaction& memory) : transaction(memory), scheduler(launch.seed) {
  for (std::uint32_t rank = 0; rank < volume_of(launch.cluster); ++rank) blocks_.emplace_back(*this, launch, rank);
}

void Cluster::start(std::uint64_t index) {
  scheduler.start_cluster(index);
  for (Block& block : blocks_) block.start(index);
  barrier.reset();
  for (const ObserverFactory& make : blocks_.front().launch().observers) {
    Observers observers = make(blocks_.front().info(), transaction);
    for (Block& block : blocks_) block.add_observer(std::move(observers.at(block.info().rank)));
  }
}

Cluster::Round Cluster::run_round() {
  round = {.is_finished = true};
  steps_run_ = 0;
  bool has_run = false;
  const Order order = blocks_.size() > 1 ? scheduler.order_of(blocks_.size()) : Order{1};
  for (std::size_t position = 0; position < blocks_.size(); ++position) {
    Block& block = blocks_[order[position]];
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
  barrier.add_to(hash);
}

}  // namespace cubin::emulator
