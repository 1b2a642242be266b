#include "worker/supervisor.hpp"

#include <poll.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "support/error.hpp"
#include "worker/worker.hpp"

namespace cubin::worker {
namespace {

using Mode = Assignment::Mode;

/// A worker, or the place for its replacement.
struct Slot {
  std::optional<Worker> worker;
  std::optional<Assignment> assignment;  ///< Set while it is busy.
  double crowded_seconds = 0;            ///< For how long its case has competed with others because of helpers.

  [[nodiscard]] bool is_busy() const { return assignment.has_value(); }
};

/// Whether the case might have ended otherwise, had it run alone. A failure on a GPU stands: helpers do not slow its
/// kernels, and a wrong one might pass the next time.
bool is_in_doubt(const Outcome& outcome, const Slot& slot, bool is_on_gpu) {
  if (slot.assignment->mode == Mode::alone) return false;
  if (outcome.kind == Outcome::Kind::crashed || outcome.kind == Outcome::Kind::must_run_alone) return true;
  if (outcome.result.status == Status::unsupported) return true;
  if (outcome.result.status == Status::fail && is_on_gpu) return false;
  return outcome.kind == Outcome::Kind::out_of_time && slot.crowded_seconds > outcome.margin_seconds;
}

class Supervisor {
 public:
  Supervisor(const Supervision& supervision, const Interruption& interruption)
      : supervision_(supervision),
        interruption_(interruption),
        slots_(supervision.device_count + supervision.helper_count),
        usable_slots_(slots_.size()),
        helpers_start_(supervision.seconds_before_helpers) {}

  void run() {
    while (reported_ < supervision_.case_count && !interruption_.has_happened()) {
      assign_cases();  // First, so that the workers do not wait for the reports.
      report_in_order();
      if (reported_ == supervision_.case_count) break;
      wait();
    }
    // With one device, only helpers can have finished a case that comes after an unfinished one.
    if (supervision_.device_count == 1) finished_.erase(finished_.lower_bound(first_unfinished()), finished_.end());
    for (auto& [index, result] : finished_) supervision_.on_result(index, std::move(result));
  }

 private:
  [[nodiscard]] bool is_helper(std::size_t number) const { return number >= supervision_.device_count; }
  [[nodiscard]] bool only_compiles(std::size_t number) const { return is_helper(number) && supervision_.is_on_gpu; }
  [[nodiscard]] std::size_t count_busy(std::size_t first_slot = 0) const {
    return std::ranges::count_if(std::span(slots_).subspan(first_slot), &Slot::is_busy);
  }
  [[nodiscard]] bool has_usable_helper() const { return usable_slots_ > supervision_.device_count; }
  [[nodiscard]] bool has_busy_helper() const { return count_busy(supervision_.device_count) != 0; }
  [[nodiscard]] bool has_new_case() const { return next_new_ < supervision_.case_count; }

  [[nodiscard]] std::size_t first_unfinished() const {
    std::size_t index = reported_;
    while (finished_.contains(index)) ++index;
    return index;
  }

  [[nodiscard]] Mode mode_for(std::size_t index) const {
    const bool may_get_help = has_usable_helper() && (has_new_case() || !supervision_.is_on_gpu);
    const bool is_next = solitary_.empty() && (postponed_.empty() || *postponed_.begin() > index);
    if (!may_get_help && !has_busy_helper() && is_next) return Mode::alone;
    return supervision_.keeps_order && supervision_.keeps_order(index) ? Mode::compile : Mode::shared;
  }

  void assign_cases() {
    if (helpers_start_ && helpers_start_->has_passed()) helpers_start_.reset();
    if (const std::size_t first = first_unfinished(); solitary_.contains(first)) {
      if (count_busy() != 0) return;
      for (Slot& helper : std::span(slots_).subspan(supervision_.device_count)) helper.worker.reset();
      return start(0, {first, Mode::alone});
    }
    for (std::size_t number = 0; number < usable_slots_; ++number) {
      if (slots_[number].is_busy() || (is_helper(number) && helpers_start_)) continue;
      if (const std::optional<Assignment> assignment = take_case(number)) start(number, *assignment);
    }
  }

  /// Postponed cases come first, unless one has just been postponed: it still waits for a compilation. No worker waits
  /// for another's compilation while there are new cases, which may have something else to compile.
  std::optional<Assignment> take_case(std::size_t number) {
    if (only_compiles(number)) {
      if (!gpu_ || !has_new_case()) return std::nullopt;
      postponed_.insert(next_new_);
      return Assignment{next_new_++, Mode::compile, /*may_wait=*/false};
    }
    const bool takes_new = has_new_case() && (postponed_.empty() || has_just_postponed_);
    if (!takes_new && postponed_.empty()) return std::nullopt;
    const std::size_t index = takes_new ? next_new_++ : postponed_.extract(postponed_.begin()).value();
    const Mode mode = mode_for(index);
    return Assignment{index, mode, /*may_wait=*/mode == Mode::alone || !has_new_case()};
  }

  [[nodiscard]] std::vector<int> open_descriptors() const {
    std::vector<int> descriptors;
    for (const Slot& slot : slots_) {
      if (slot.worker)
        descriptors.insert(descriptors.end(), {slot.worker->descriptor(), slot.worker->output_descriptor()});
    }
    return descriptors;
  }

  void start(std::size_t number, Assignment assignment, std::optional<Result> unfinished = {}) {
    Slot& slot = slots_[number];
    if (!unfinished) slot.crowded_seconds = 0;
    try {
      if (slot.worker && slot.worker->is_stopped()) slot.worker.reset();
      if (!slot.worker) {
        slot.worker.emplace(Role{static_cast<unsigned>(number), only_compiles(number) ? gpu_ : std::nullopt},
                            supervision_.work, open_descriptors(), std::move(unfinished));
      }
    } catch (const Shortage&) {
      if (number == 0 && assignment.mode == Mode::alone) throw;
      usable_slots_ = std::clamp<std::size_t>(number, 1, usable_slots_);  // Go on with the workers before it.
      if (number == 0) {
        solitary_.insert(assignment.index);  // It gets another try when the helpers are gone.
      } else if (!only_compiles(number)) {
        postponed_.insert(assignment.index);
      }
      return;
    }
    slot.assignment = assignment;
    slot.worker->start(assignment);
  }

  void report_in_order() {
    while (auto entry = finished_.extract(reported_)) supervision_.on_result(reported_++, std::move(entry.mapped()));
    if (reported_ < supervision_.case_count && std::exchange(awaited_, reported_) != reported_)
      supervision_.on_wait(reported_);
  }

  /// Waits until a worker sends a message or runs out of time.
  void wait() {
    constexpr double kLongestPoll = 3600;
    if (count_busy() == 0) return;
    std::vector<pollfd> requests{{interruption_.descriptor(), POLLIN, 0}};
    std::vector<std::size_t> busy;
    double seconds = helpers_start_ ? helpers_start_->seconds_left() : kLongestPoll;
    for (std::size_t number = 0; number < slots_.size(); ++number) {
      if (!slots_[number].is_busy()) continue;
      busy.push_back(number);
      requests.push_back({slots_[number].worker->descriptor(), POLLIN, 0});
      seconds = std::min(seconds, slots_[number].worker->seconds_left());
    }
    const int ready = ::poll(requests.data(), requests.size(), static_cast<int>(std::ceil(1000 * seconds)));
    count_crowded_time();
    if (ready < 0) return;

    for (std::size_t position = 0; position < busy.size(); ++position) {
      Worker& worker = *slots_[busy[position]].worker;
      std::optional<Outcome> outcome =
          requests[position + 1].revents != 0 ? worker.take_message() : worker.check_deadline();
      if (!gpu_) gpu_ = worker.gpu();
      if (outcome) settle(busy[position], std::move(*outcome));
    }
  }

  void count_crowded_time() {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(counted_until_, now);
    if (!has_busy_helper() || count_busy() == 1) return;
    for (Slot& slot : slots_) slot.crowded_seconds += elapsed.count();
  }

  void settle(std::size_t number, Outcome outcome) {
    const bool must_run_alone = is_in_doubt(outcome, slots_[number], supervision_.is_on_gpu);
    const Assignment assignment = *std::exchange(slots_[number].assignment, std::nullopt);
    has_just_postponed_ = outcome.kind == Outcome::Kind::postponed;
    if (only_compiles(number)) return;
    if (has_just_postponed_) {
      postponed_.insert(assignment.index);
    } else if (must_run_alone || assignment.mode == Mode::compile) {
      solitary_.insert(assignment.index);
    } else if (outcome.result.resume_at) {
      start(number, {assignment.index, assignment.mode}, std::move(outcome.result));
    } else {
      solitary_.erase(assignment.index);
      finished_.emplace(assignment.index, std::move(outcome.result));
    }
  }

  const Supervision& supervision_;
  const Interruption& interruption_;
  std::vector<Slot> slots_;  // The main workers come first.
  std::size_t usable_slots_;
  std::optional<Deadline> helpers_start_;  // Empty once it has passed.
  std::optional<Gpu> gpu_;
  std::chrono::steady_clock::time_point counted_until_ = std::chrono::steady_clock::now();

  std::size_t next_new_ = 0;                // No worker has seen the cases from here on.
  std::set<std::size_t> postponed_;         // Cases that a worker has seen, but not run.
  std::set<std::size_t> solitary_;          // Cases that must run alone. Each stays here until it has.
  std::map<std::size_t, Result> finished_;  // Results that wait for an earlier case to be reported.
  bool has_just_postponed_ = false;
  std::size_t reported_ = 0;
  std::optional<std::size_t> awaited_;
};

}  // namespace

void supervise(const Supervision& supervision, const Interruption& interruption) {
  Supervisor(supervision, interruption).run();
}

}  // namespace cubin::worker
