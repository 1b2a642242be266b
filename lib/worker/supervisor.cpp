#include "worker/supervisor.hpp"

#include <poll.h>

#include <cmath>
#include <map>

namespace cubin::worker {
namespace {

class Supervisor {
 public:
  Supervisor(const Supervision& supervision, const Interruption& interruption)
      : supervision_(supervision),
        interruption_(interruption),
        workers_(std::min<std::size_t>(supervision.worker_count, supervision.case_count)) {}

  void run() {
    while (reported_ < supervision_.case_count && !interruption_.has_happened()) {
      assign_cases();  // First, so that the workers do not wait for the reports.
      report_in_order();
      if (reported_ == supervision_.case_count) break;
      wait();
    }
    for (auto& [index, result] : finished_) supervision_.on_result(index, std::move(result));
  }

 private:
  void assign_cases() {
    for (unsigned number = 0; number < workers_.size() && assigned_ < supervision_.case_count; ++number) {
      std::optional<Worker>& worker = workers_[number];
      if (worker && worker->current_case()) continue;
      if (!worker || worker->is_stopped()) worker.emplace(number, supervision_.work);
      worker->start(assigned_++);
    }
  }

  void report_in_order() {
    while (auto entry = finished_.extract(reported_)) supervision_.on_result(reported_++, std::move(entry.mapped()));
    if (reported_ < supervision_.case_count && std::exchange(awaited_, reported_) != reported_)
      supervision_.on_wait(reported_);
  }

  /// Waits until a worker sends a message or runs out of time.
  void wait() {
    constexpr double kLongestPoll = 3600;
    std::vector<pollfd> requests{{interruption_.descriptor(), POLLIN, 0}};
    double seconds = kLongestPoll;
    for (const std::optional<Worker>& worker : workers_) {
      const bool is_busy = worker->current_case().has_value();
      requests.push_back({is_busy ? worker->descriptor() : -1, POLLIN, 0});
      if (is_busy) seconds = std::min(seconds, worker->seconds_left());
    }
    if (::poll(requests.data(), requests.size(), static_cast<int>(std::ceil(1000 * std::max(seconds, 0.0)))) < 0)
      return;

    for (unsigned number = 0; number < workers_.size(); ++number) {
      Worker& worker = *workers_[number];
      const std::optional<std::size_t> index = worker.current_case();
      if (!index) continue;
      std::optional<Result> result =
          requests[number + 1].revents != 0 ? worker.take_message() : worker.check_deadline();
      if (result && result->resume_at) {
        workers_[number].emplace(number, supervision_.work, std::move(result)).start(*index);
      } else if (result) {
        finished_.emplace(*index, std::move(*result));
      }
    }
  }

  const Supervision& supervision_;
  const Interruption& interruption_;
  std::vector<std::optional<Worker>> workers_;
  std::map<std::size_t, Result> finished_;  // Results that wait for an earlier case to be reported.
  std::size_t assigned_ = 0;
  std::size_t reported_ = 0;
  std::optional<std::size_t> awaited_;
};

}  // namespace

void supervise(const Supervision& supervision, const Interruption& interruption) {
  Supervisor(supervision, interruption).run();
}

}  // namespace cubin::worker
