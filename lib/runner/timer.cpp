#include "runner/timer.hpp"

#include <list>

#include "runner/contestant.hpp"
#include "runner/samples.hpp"

namespace cubin::runner {
namespace {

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
  Contest(const plan::Plan& plan, const plan::Plan* rival, Workbench& workbench, Watchdog& watchdog, Result so_far)
      : plan_(plan), stopwatch_(workbench.device().stopwatch()), watchdog_(watchdog), if_hung_(std::move(so_far)) {
    if_hung_.add_problem(
        {FindingKind::timeout, formatted("when it was timed, a kernel was still running after {} s", plan.timeout)});
    contestants_.emplace_back(plan, workbench, *stopwatch_);
    if (rival != nullptr) contestants_.emplace_back(*rival, workbench, *stopwatch_);
    restart();
    const auto watched = [this](const device::Queueing& work) {
      watchdog_.arm(plan_.timeout, if_hung_);
      work();
      watchdog_.disarm();
    };
    for (Contestant& contestant : contestants_) {
      for (std::size_t launch = 0; launch < plan.launches.size(); ++launch) contestant.scout(launch, watched);
    }
  }

  /// Launches must be taken in order.
  Timing time(std::optional<std::size_t> launch) {
    if (launch.value_or(0) == 0) restart();
    for_each([&](Contestant& contestant, std::size_t) { contestant.turn_to(launch); });
    const std::vector<Samples> cold = sample(&Contestant::time_cold);
    const std::vector<Samples> hot = sample(&Contestant::time_hot);
    if (launch) for_each([](Contestant& contestant, std::size_t) { contestant.move_on(); });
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
  void restart() {
    watchdog_.disarm();
    for (Contestant& contestant : contestants_) contestant.restart();
  }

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

void time_plan(const plan::Plan& plan, const plan::Plan* rival, Workbench& workbench, Watchdog& watchdog,
               Result& result) {
  if (plan.launches.empty()) return;
  Contest contest(plan, rival, workbench, watchdog, result);
  std::optional<Timing> whole;
  if (plan.launches.size() > 1 || plan.launches.front().repeat > 1) whole = contest.time(std::nullopt);
  for (std::size_t launch = 0; launch < plan.launches.size(); ++launch) result.timings.push_back(contest.time(launch));
  if (whole) result.timings.push_back(*whole);
  watchdog.take_output();  // The check has shown it once.
}

}  // namespace cubin::runner
