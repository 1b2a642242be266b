// Every sample of a launch must do the work that it does in the case. So it starts from what the launches before it
// left, and what it changes of that is put back before each sample: a sort would otherwise be timed on sorted data.
#include "runner/timer.hpp"

#include <list>

#include "runner/samples.hpp"
#include "runner/trial.hpp"

namespace cubin::runner {
namespace {

/// A buffer's contents, kept on the device.
struct Snapshot {
  device::Address buffer = 0;
  std::uint64_t size = 0;
  std::unique_ptr<device::Memory> memory;
};

/// A plan on the device, and the stretch of its launches that is being timed.
class Contestant {
 public:
  Contestant(const plan::Plan& plan, device::Device& device, device::Stopwatch& stopwatch)
      : plan_(plan), device_(device), stopwatch_(stopwatch), trial_(plan, 0, device) {
    for (std::size_t index = 0; index < plan.buffers.size(); ++index)
      contents_.push_back(trial_.host()[index].initial.value());
  }

  /// Turns to one launch or, without one, to all. Launches must be taken in order, after the whole sequence.
  void turn_to(std::optional<std::size_t> launch) {
    launch_ = launch;
    recording_.reset();
    snapshots_.clear();
    queue_work();
    device_.synchronize();
    for (std::size_t index = 0; index < contents_.size(); ++index) {
      const bool holds_data = !plan_.buffers[index].is_poisoned() || contents_[index] != trial_.host()[index].initial;
      if (holds_data && trial_.contents_of(index) != contents_[index]) keep_snapshot(index);
    }

    // The events around a graph cost a few microseconds, which many launches in a row make negligible.
    constexpr double kSecondsInGraph = 2e-3;
    constexpr double kMostInGraph = 200;
    copies_in_graph_ =
        snapshots_.empty() ? static_cast<unsigned>(std::clamp(kSecondsInGraph / time_cold(), 1.0, kMostInGraph)) : 1;
    recording_ = stopwatch_.record([this] { restore(); },
                                   [this] {
                                     for (unsigned count = 0; count < copies_in_graph_; ++count) queue_work();
                                   });
  }

  double time_cold() {
    return stopwatch_.time_cold([this] { restore(); }, [this] { queue_work(); });
  }
  double time_hot() { return recording_->replay() / copies_in_graph_; }

  /// Leaves the buffers as the next launch finds them.
  void move_on() {
    restore();
    if (launch_) trial_.queue(*launch_, plan_.launches[*launch_].repeat);
    device_.synchronize();
    for (std::size_t index = 0; index < contents_.size(); ++index) {
      if (launch_) {
        contents_[index] = trial_.contents_of(index);
      } else {
        device_.upload(trial_.host()[index].address, contents_[index]);
      }
    }
  }

 private:
  void queue_work() {
    if (launch_) return trial_.queue(*launch_, 1);
    for (std::size_t index = 0; index < plan_.launches.size(); ++index)
      trial_.queue(index, plan_.launches[index].repeat);
  }

  void keep_snapshot(std::size_t buffer) {
    const Bytes& contents = contents_[buffer];
    snapshots_.push_back({trial_.host()[buffer].address, contents.size(),
                          device_.allocate({plan_.buffers[buffer].layout.name, contents.size()})});
    device_.upload(snapshots_.back().memory->address(), contents);
  }

  void restore() {
    for (const Snapshot& snapshot : snapshots_)
      stopwatch_.copy(snapshot.buffer, snapshot.memory->address(), snapshot.size);
  }

  const plan::Plan& plan_;
  device::Device& device_;
  device::Stopwatch& stopwatch_;
  Trial trial_;
  std::vector<Bytes> contents_;  // Of each buffer, before the stretch.
  std::optional<std::size_t> launch_;
  std::vector<Snapshot> snapshots_;
  std::unique_ptr<device::Recording> recording_;
  unsigned copies_in_graph_ = 1;
};

/// The name and the work of one launch, or of all.
Timing describe_stretch(const plan::Plan& plan, std::optional<std::size_t> launch) {
  if (launch)
    return {.kernel = plan.launches[*launch].label,
            .flops = plan.launches[*launch].flops,
            .bytes = plan.launches[*launch].bytes};
  Timing timing{.kernel = kWholeSequence};
  const auto total = [&](double plan::Launch::*work) {
    double sum = 0;
    for (const plan::Launch& each : plan.launches) {
      if (each.*work == 0) return 0.0;
      sum += each.*work * static_cast<double>(each.repeat);
    }
    return sum;
  };
  timing.flops = total(&plan::Launch::flops);
  timing.bytes = total(&plan::Launch::bytes);
  return timing;
}

class Contest {
 public:
  Contest(const plan::Plan& plan, const plan::Plan* rival, device::Device& device, Watchdog& watchdog, Result so_far)
      : plan_(plan), stopwatch_(device.stopwatch()), watchdog_(watchdog), if_hung_(std::move(so_far)) {
    if_hung_.add_problem(
        {FindingKind::timeout, formatted("when it was timed, a kernel was still running after {} s", plan.timeout)});
    contestants_.emplace_back(plan, device, *stopwatch_);
    if (rival != nullptr) contestants_.emplace_back(*rival, device, *stopwatch_);
  }

  Timing time(std::optional<std::size_t> launch) {
    for_each([&](Contestant& contestant, std::size_t) { contestant.turn_to(launch); });
    const std::vector<Samples> cold = sample(&Contestant::time_cold);
    const std::vector<Samples> hot = sample(&Contestant::time_hot);
    for_each([](Contestant& contestant, std::size_t) { contestant.move_on(); });
    watchdog_.disarm();

    const auto figures = [&](std::size_t index) {
      return Figures{1e6 * cold[index].median(), 1e6 * hot[index].median(),
                     std::max(cold[index].noise(), hot[index].noise())};
    };
    Timing timing = describe_stretch(plan_, launch);
    timing.own = figures(0);
    if (contestants_.size() > 1) timing.rival = figures(1);
    timing.peak_bandwidth = stopwatch_->peak_bandwidth();
    return timing;
  }

 private:
  template <typename Step>
  void for_each(const Step& step) {
    std::size_t index = 0;
    for (Contestant& contestant : contestants_) {
      watchdog_.arm(2 * plan_.timeout, if_hung_);  // A step runs the work at most twice.
      step(contestant, index++);
    }
  }

  std::vector<Samples> sample(double (Contestant::*measure)()) {
    constexpr double kWarmUpSeconds = 0.02;
    constexpr double kLeastSeconds = 0.05;
    constexpr double kMostSeconds = 1;
    constexpr std::size_t kLeastCount = 5;
    for (const Deadline warm(kWarmUpSeconds); !warm.has_passed();) {
      for_each([&](Contestant& contestant, std::size_t) { (contestant.*measure)(); });
    }
    std::vector<Samples> samples(contestants_.size());
    const Deadline earliest(kLeastSeconds);
    const Deadline latest(kMostSeconds);
    const auto is_enough = [&](const Samples& each) {
      return latest.has_passed() ? each.count() >= kLeastCount : earliest.has_passed() && each.is_settled();
    };
    while (!std::all_of(samples.begin(), samples.end(), is_enough)) {
      for_each([&](Contestant& contestant, std::size_t index) { samples[index].add((contestant.*measure)()); });
    }
    return samples;
  }

  const plan::Plan& plan_;
  std::unique_ptr<device::Stopwatch> stopwatch_;
  Watchdog& watchdog_;
  Result if_hung_;
  std::list<Contestant> contestants_;
};

}  // namespace

void time_plan(const plan::Plan& plan, const plan::Plan* rival, device::Device& device, Watchdog& watchdog,
               Result& result) {
  if (plan.launches.empty()) return;
  Contest contest(plan, rival, device, watchdog, result);
  std::optional<Timing> whole;
  if (plan.launches.size() > 1 || plan.launches.front().repeat > 1) whole = contest.time(std::nullopt);
  for (std::size_t launch = 0; launch < plan.launches.size(); ++launch) result.timings.push_back(contest.time(launch));
  if (whole) result.timings.push_back(*whole);
  watchdog.take_output();  // The check has shown it once.
}

}  // namespace cubin::runner
