#include "runner/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "runner/kernel_output.hpp"
#include "runner/message.hpp"
#include "support/deadline.hpp"
#include "support/error.hpp"

namespace cubin::runner {
namespace {

using Work = std::function<Result(std::size_t, Watchdog&)>;

bool spoils_process(const Result& result) { return result.has_problem(FindingKind::fault); }

class RemoteWatchdog final : public Watchdog {
 public:
  RemoteWatchdog(const Descriptor& pipe, const KernelOutput& output) : pipe_(pipe), output_(output) {}

  void arm(double seconds, const Result& if_expired) override {
    send(pipe_, {Message::Kind::arm, seconds, if_expired});
  }
  void disarm() override { send(pipe_, {Message::Kind::disarm}); }
  std::string take_output() override { return output_.take(); }

 private:
  const Descriptor& pipe_;
  const KernelOutput& output_;
};

/// The worker's whole life. It leaves by _exit: the destructors and exit handlers that it inherited are not its own.
[[noreturn]] void serve(std::size_t first, std::size_t count, const Work& work, const Descriptor& pipe,
                        const KernelOutput& output) noexcept {
  output.capture();
  RemoteWatchdog watchdog(pipe, output);
  for (std::size_t index = first; index < count; ++index) {
    const auto start = std::chrono::steady_clock::now();
    Result result = work(index, watchdog);
    result.output += output.take();
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    send(pipe, {Message::Kind::done, 0, result});
    if (spoils_process(result)) break;
  }
  ::_exit(0);
}

/// The supervisor's handle on a worker, which does the cases from `first` on.
class Worker {
 public:
  Worker(std::size_t first, std::size_t count, const Work& work) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) unsupported("cannot start a worker process: {}", errno_text());
    pipe_ = Descriptor(ends[0]);
    const Descriptor worker_end(ends[1]);
    const pid_t supervisor = ::getpid();
    std::fflush(nullptr);  // Or the worker would inherit the pending text, and print it again.
    pid_ = ::fork();
    if (pid_ < 0) unsupported("cannot start a worker process: {}", errno_text());
    if (pid_ > 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != supervisor) ::_exit(1);  // It died before the line above.
    serve(first, count, work, worker_end, output_);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  [[nodiscard]] bool is_stopped() const { return pid_ == 0; }

  Result next_result() {
    std::optional<Message> armed;
    std::optional<Deadline> deadline;
    for (;;) {
      if (deadline && !has_message_before(*deadline)) {
        stop();
        armed->result.seconds = deadline->allowance();
        return with_last_output(std::move(armed->result));
      }
      std::optional<Message> message = receive(pipe_);
      if (!message)
        return with_last_output(crash_result(stop(), armed && armed->result.has_problem(FindingKind::timeout)));
      if (message->kind == Message::Kind::done) return std::move(message->result);
      deadline = message->kind == Message::Kind::arm ? std::optional(Deadline(message->seconds)) : std::nullopt;
      armed = std::move(message);
    }
  }

 private:
  [[nodiscard]] bool has_message_before(const Deadline& deadline) const {
    constexpr double kLongestPoll = 3600;
    pollfd request{pipe_.number(), POLLIN, 0};
    do {
      const double milliseconds = std::ceil(1000 * std::min(deadline.seconds_left(), kLongestPoll));
      if (::poll(&request, 1, static_cast<int>(milliseconds)) > 0) return true;
    } while (!deadline.has_passed());
    return false;
  }

  /// Returns the wait status. A worker that is already dying keeps its own.
  int stop() {
    int status = 0;
    if (pid_ <= 0) return status;
    ::kill(pid_, SIGKILL);
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return status;
  }

  /// Only a crash during a launch is laid at the kernel's door.
  static Result crash_result(int status, bool was_launching) {
    std::string cause = formatted("exited with status {}", WEXITSTATUS(status));
    if (WIFSIGNALED(status))
      cause = formatted("was ended by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) cause += "; it may have run out of memory";
    Result result;
    result.add_problem(
        {was_launching ? FindingKind::fault : FindingKind::unsupported, "the process that ran this case " + cause});
    return result;
  }

  [[nodiscard]] Result with_last_output(Result result) const {
    result.output += output_.take();
    return result;
  }

  KernelOutput output_;
  Descriptor pipe_;
  pid_t pid_ = 0;
};

}  // namespace

void supervise(std::size_t count, const Work& work, const std::function<void(std::size_t, Result)>& report) {
  std::optional<Worker> worker;
  for (std::size_t index = 0; index < count; ++index) {
    if (!worker) worker.emplace(index, count, work);
    Result result = worker->next_result();
    const bool needs_new_worker = worker->is_stopped() || spoils_process(result);
    report(index, std::move(result));
    if (needs_new_worker) worker.reset();
  }
}

}  // namespace cubin::runner
