// Each sample of a launch must do the same work as that launch does in the case. So it starts from what the earlier
// launches left, and the buffers that it changes are restored before each sample: otherwise a sort would be timed on
// sorted data. A cold sample follows a flush of the L2 cache; a hot one replays a recorded graph.
#include "timing/benchmark.hpp"

#include <list>

#include "check/plan_run.hpp"
#include "device/transfer.hpp"
#include "timing/samples.hpp"

namespace cubin::timing {
namespace {

/// A timing without its times: the name, flops and bytes of one launch, or of the whole sequence for nullopt.
Timing describe_work(const plan::Plan& plan, std::optional<std::size_t> launch) {
  if (launch)
    return {.kernel = plan.launches[*launch].name(),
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

/// The launches that are timed by themselves: each of the spec's, in its first iteration.
std::vector<std::size_t> launches_to_time(const plan::Plan& plan) {
  std::vector<std::size_t> launches;
  for (std::size_t index = 0; index < plan.launches.size(); ++index) {
    if (plan.launches[index].ordinal == 0) launches.push_back(index);
  }
  return launches;
}

/// One of the plans that are being timed, on the device.
class Variant {
 public:
  Variant(const plan::Plan& plan, check::DeviceSession& session, device::Stopwatch& stopwatch)
      : plan_(plan),
        session_(session),
        device_(session.device()),
        stopwatch_(stopwatch),
        program_(device_data::make_program(plan, session.data_kernels())) {}

  /// Runs the launches once, hashing the buffers in between. `watched` runs the steps that may hang.
  void find_written_buffers(const std::function<void(const device::Enqueue&)>& watched) {
    Hashes now = at_start_ = hashes();
    const auto run = [&](const device::Enqueue& work) {
      watched([&] {
        work();
        device_.synchronize();
      });
      now = hashes();
    };
    const auto run_up_to = [&](std::size_t launch) {
      if (!is_at(launch)) run([&] { queue_up_to(launch); });
    };
    for (const std::size_t launch : launches_to_time(plan_)) {
      run_up_to(launch);
      changes_[launch].before = now;
      run([&] { execution_->queue(launch, 1); });
      changes_[launch].after = now;
      position_ = {launch, 1};
    }
    run_up_to(plan_.launches.size());
    changes_[std::nullopt] = {at_start_, now};
  }

  void refill() {
    release();
    execution_.emplace(plan_, 0, session_, program_);
    position_.reset();
  }

  /// Runs and checks the case on fresh buffers, with the modules as the timed launches left them. Refill afterwards.
  std::vector<Finding> check_again(Watchdog& watchdog, Result so_far) {
    const check::Setup setup{.kept = execution_->modules()};
    release();
    check::Verdict verdict = check::PlanRunner{plan_, session_}.run_again(0, setup, watchdog, so_far).verdict;
    if (verdict.error) throw Error(*verdict.error);
    return std::move(verdict.problems);
  }

  /// Selects the launch to time; nullopt means the whole sequence. It starts from the buffers as they are now.
  void select(std::optional<std::size_t> launch) {
    launch_ = launch;
    replay_ = nullptr;
    take_snapshots(changes_.at(launch).before, changes_.at(launch).after);

    // The events around a graph cost a few microseconds, which many launches in a row make negligible.
    constexpr double kSecondsInGraph = 2e-3;
    constexpr double kMostInGraph = 200;
    queue_work();  // The first launch of a kernel is slower.
    copies_in_graph_ =
        snapshots_.empty() ? static_cast<unsigned>(std::clamp(kSecondsInGraph / time_cold(), 1.0, kMostInGraph)) : 1;
    replay_ = stopwatch_.record([this] { restore(); },
                                [this] {
                                  for (unsigned count = 0; count < copies_in_graph_; ++count) queue_work();
                                });
  }

  double time_cold() {
    return stopwatch_.time_cold([this] { restore(); }, [this] { queue_work(); });
  }
  double time_hot() { return replay_() / copies_in_graph_; }

  /// Runs the case from where the last selected launch started, or from its start, up to this launch.
  void advance_to(std::size_t launch) {
    restore();
    queue_up_to(launch);
    device_.synchronize();
  }

 private:
  using Hashes = std::vector<std::uint64_t>;  // One for each buffer.

  struct Change {
    Hashes before;
    Hashes after;
  };

  /// How far the case has run.
  struct Position {
    std::size_t launch = 0;
    std::uint64_t repeats_done = 0;
  };

  /// Whether nothing is left to do before the launch.
  [[nodiscard]] bool is_at(std::size_t launch) const {
    if (!plan_.transfers.empty()) return false;
    if (!position_) return launch == 0;
    return position_->launch + 1 == launch && position_->repeats_done == plan_.launches[position_->launch].repeat;
  }

  /// The fills and copies before the launch are included.
  void queue_up_to(std::size_t launch) {
    if (!position_) execution_->queue_transfers(0);
    for (position_ = position_.value_or(Position()); position_->launch < launch; position_ = {position_->launch + 1}) {
      execution_->queue(position_->launch, plan_.launches[position_->launch].repeat - position_->repeats_done);
      execution_->queue_transfers(position_->launch + 1);
    }
  }

  void release() {
    replay_ = nullptr;
    snapshots_.clear();
    execution_.reset();
  }

  [[nodiscard]] device::Address address_of(std::size_t buffer) const {
    return execution_->data().placement().buffers[buffer].address;
  }
  [[nodiscard]] std::uint64_t bytes_in(std::size_t buffer) const {
    return plan_.buffers[buffer].layout.size_in_bytes();
  }

  [[nodiscard]] Hashes hashes() const {
    Hashes all(plan_.buffers.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (plan_.buffers[index].is_seen_by_kernels())
        all[index] = device::hash_of(device_, address_of(index), bytes_in(index));
    }
    return all;
  }

  /// Copies the buffers that the selected work changes, except those that hold only poison.
  void take_snapshots(const Hashes& before, const Hashes& after) {
    snapshots_.clear();
    for (std::size_t index = 0; index < before.size(); ++index) {
      const bool holds_data = !plan_.is_wholly(index, &plan::Buffer::is_poisoned) || before[index] != at_start_[index];
      if (!holds_data || after[index] == before[index]) continue;
      const auto& copy = snapshots_[index] = device_.allocate({plan_.buffers[index].layout.name, bytes_in(index)});
      device_.copy(copy->address(), address_of(index), bytes_in(index));
    }
  }

  void restore() {
    for (const auto& [buffer, copy] : snapshots_) device_.copy(address_of(buffer), copy->address(), bytes_in(buffer));
  }

  void queue_work() {
    if (launch_) return execution_->queue(*launch_, 1);
    position_.reset();
    queue_up_to(plan_.launches.size());
  }

  const plan::Plan& plan_;
  check::DeviceSession& session_;
  device::Device& device_;
  device::Stopwatch& stopwatch_;
  std::optional<device_data::Program> program_;
  std::optional<check::Execution> execution_;
  std::optional<Position> position_;  // Empty at the start.
  Hashes at_start_;
  std::map<std::optional<std::size_t>, Change> changes_;  // By what is timed: one launch without its repeats, or all.
  std::optional<std::size_t> launch_;
  std::map<std::size_t, std::unique_ptr<device::Memory>> snapshots_;  // By buffer.
  device::Replay replay_;
  unsigned copies_in_graph_ = 1;
};

/// Samples the variants in turn, under the watchdog.
class Benchmark {
 public:
  Benchmark(const plan::Plan& plan, const plan::Plan* other, check::DeviceSession& session, Watchdog& watchdog,
            Result& result)
      : plan_(plan), stopwatch_(session.device().stopwatch()), watchdog_(watchdog), result_(result), if_hung_(result) {
    if_hung_.add_problem(
        {FindingKind::timeout, formatted("when it was timed, a kernel was still running after {} s", plan.timeout)});
    variants_.emplace_back(plan, session, *stopwatch_);
    if (other != nullptr) variants_.emplace_back(*other, session, *stopwatch_);
    refill();
    const auto watched = [this](const device::Enqueue& work) {
      watchdog_.arm(plan_.timeout, if_hung_);
      work();
      watchdog_.disarm();
    };
    for (Variant& variant : variants_) variant.find_written_buffers(watched);
  }

  void run() {
    const bool is_sequence = plan_.launches.size() > 1 || plan_.launches.front().repeat > 1 || !plan_.transfers.empty();
    refill();
    const Timing whole = time(is_sequence ? std::nullopt : std::optional<std::size_t>(0));
    // Now, because timing one launch of several may leave the modules in a state that no run of the case would.
    if (!plan_.allows(FindingKind::stateful)) check_again();
    if (result_.status != Status::pass) return;
    std::vector<Timing> timings;
    if (is_sequence) {
      refill();
      for (const std::size_t launch : launches_to_time(plan_)) timings.push_back(time(launch));
    }
    timings.push_back(whole);
    result_.timings = std::move(timings);
  }

 private:
  void check_again() {
    std::vector<Finding> problems;
    for (Variant& variant : variants_) {
      const std::string when = &variant == &variants_.front() ? "after timing" : "with the other module, after timing";
      for (Finding& problem : in_context(when, [&] { return variant.check_again(watchdog_, result_); })) {
        problem.message = formatted("{}: {}", when, problem.message);
        problems.push_back(std::move(problem));
      }
    }
    for (Finding& problem : problems) result_.add_problem(std::move(problem));
  }

  Timing time(std::optional<std::size_t> launch) {
    if (launch) for_each([&](Variant& variant, std::size_t) { variant.advance_to(*launch); });
    for_each([&](Variant& variant, std::size_t) { variant.select(launch); });
    const std::vector<Samples> cold = sample(&Variant::time_cold);
    const std::vector<Samples> hot = sample(&Variant::time_hot);
    watchdog_.disarm();

    const auto figures = [&](std::size_t index) {
      return Figures{1e6 * cold[index].median(), 1e6 * hot[index].median(),
                     std::max(cold[index].noise(), hot[index].noise())};
    };
    Timing timing = describe_work(plan_, launch);
    timing.own = figures(0);
    if (variants_.size() > 1) timing.other = figures(1);
    timing.peak_bandwidth = stopwatch_->peak_bandwidth();
    return timing;
  }

  void refill() {
    watchdog_.disarm();
    for (Variant& variant : variants_) variant.refill();
  }

  template <typename Step>
  void for_each(const Step& step) {
    std::size_t index = 0;
    for (Variant& variant : variants_) {
      watchdog_.arm(2 * plan_.timeout, if_hung_);  // A step runs the work at most twice.
      step(variant, index++);
    }
  }

  std::vector<Samples> sample(double (Variant::*measure)()) {
    constexpr double kWarmUpSeconds = 0.02;
    constexpr double kLeastSeconds = 0.05;
    constexpr double kMostSeconds = 1;
    constexpr std::size_t kLeastCount = 5;
    for (const Deadline warm(kWarmUpSeconds); !warm.has_passed();) {
      for_each([&](Variant& variant, std::size_t) { (variant.*measure)(); });
    }
    std::vector<Samples> samples(variants_.size());
    const Deadline earliest(kLeastSeconds);
    const Deadline latest(kMostSeconds);
    const auto is_enough = [&](const Samples& each) {
      return latest.has_passed() ? each.count() >= kLeastCount : earliest.has_passed() && each.is_settled();
    };
    while (!std::all_of(samples.begin(), samples.end(), is_enough)) {
      for_each([&](Variant& variant, std::size_t index) { samples[index].add((variant.*measure)()); });
    }
    return samples;
  }

  const plan::Plan& plan_;
  std::unique_ptr<device::Stopwatch> stopwatch_;
  Watchdog& watchdog_;
  Result& result_;
  Result if_hung_;
  std::list<Variant> variants_;
};

}  // namespace

void time_plan(const plan::Plan& plan, const plan::Plan* other, check::DeviceSession& session, Watchdog& watchdog,
               Result& result) {
  if (plan.launches.empty()) return;
  Benchmark(plan, other, session, watchdog, result).run();
  watchdog.take_output();  // Discarded: checking the case has shown it once.
}

}  // namespace cubin::timing
