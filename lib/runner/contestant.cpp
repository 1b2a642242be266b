#include "runner/contestant.hpp"

#include "device/transfer.hpp"

namespace cubin::runner {

Contestant::Contestant(const plan::Plan& plan, Workbench& workbench, device::Stopwatch& stopwatch)
    : plan_(plan),
      workbench_(workbench),
      stopwatch_(stopwatch),
      program_(device_data::make_program(plan, workbench.data_kernels())) {}

void Contestant::restart() {
  recording_.reset();
  snapshots_.clear();
  trial_.emplace(plan_, 0, workbench_, program_);
}

Contestant::Hashes Contestant::hashes() {
  Hashes all;
  for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
    all.push_back(device::hash_of(workbench_.device(), trial_->host()[index].address,
                                  plan_.buffers[index].layout.size_in_bytes()));
  }
  return all;
}

void Contestant::scout(std::size_t launch, const std::function<void(const device::Queueing&)>& watched) {
  const auto hashes_after = [&](std::uint64_t count) {
    watched([&] {
      trial_->queue(launch, count);
      workbench_.device().synchronize();
    });
    return hashes();
  };
  if (launch == 0) before_ = {hashes()};
  const std::uint64_t repeat = plan_.launches[launch].repeat;
  after_once_.push_back(hashes_after(1));
  before_.push_back(repeat == 1 ? after_once_.back() : hashes_after(repeat - 1));
}

void Contestant::turn_to(std::optional<std::size_t> launch) {
  launch_ = launch;
  recording_.reset();
  snapshots_.clear();
  device::Device& device = workbench_.device();
  const Hashes& before = before_[launch.value_or(0)];
  const Hashes& after = launch ? after_once_[*launch] : before_.back();
  for (std::size_t index = 0; index < before.size(); ++index) {
    const bool holds_data = !plan_.buffers[index].is_poisoned() || before[index] != before_.front()[index];
    if (!holds_data || after[index] == before[index]) continue;
    const numeric::Layout& layout = plan_.buffers[index].layout;
    const Snapshot& snapshot = snapshots_.emplace_back(Snapshot{
        trial_->host()[index].address, layout.size_in_bytes(), device.allocate({layout.name, layout.size_in_bytes()})});
    device.copy(snapshot.memory->address(), snapshot.buffer, snapshot.size);
  }

  // The events around a graph cost a few microseconds, which many launches in a row make negligible.
  constexpr double kSecondsInGraph = 2e-3;
  constexpr double kMostInGraph = 200;
  queue_work();  // The first launch of a kernel is slower.
  copies_in_graph_ =
      snapshots_.empty() ? static_cast<unsigned>(std::clamp(kSecondsInGraph / time_cold(), 1.0, kMostInGraph)) : 1;
  recording_ = stopwatch_.record([this] { restore(); },
                                 [this] {
                                   for (unsigned count = 0; count < copies_in_graph_; ++count) queue_work();
                                 });
}

double Contestant::time_cold() {
  return stopwatch_.time_cold([this] { restore(); }, [this] { queue_work(); });
}

void Contestant::move_on() {
  restore();
  trial_->queue(launch_.value(), plan_.launches[*launch_].repeat);
  workbench_.device().synchronize();
}

void Contestant::queue_work() {
  if (launch_) return trial_->queue(*launch_, 1);
  for (std::size_t index = 0; index < plan_.launches.size(); ++index)
    trial_->queue(index, plan_.launches[index].repeat);
}

void Contestant::restore() {
  for (const Snapshot& snapshot : snapshots_)
    workbench_.device().copy(snapshot.buffer, snapshot.memory->address(), snapshot.size);
}

}  // namespace cubin::runner
