#include "runner/worker.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <limits>

#include "support/error.hpp"
#include "support/interruption.hpp"

namespace cubin::runner {
namespace {

class RemoteWatchdog final : public Watchdog {
 public:
  RemoteWatchdog(const Descriptor& channel, const KernelOutput& output) : channel_(channel), output_(output) {}

  void arm(double seconds, const Result& if_expired) override {
    send(channel_, {Message::Kind::arm, seconds, if_expired});
  }
  void disarm() override { send(channel_, {Message::Kind::disarm}); }
  std::string take_output() override { return output_.take(); }

 private:
  const Descriptor& channel_;
  const KernelOutput& output_;
};

/// The worker's whole life. It leaves by _exit: the destructors and exit handlers that it inherited are not its own.
[[noreturn]] void serve(unsigned lane, const Work& work, const Descriptor& channel,
                        const KernelOutput& output) noexcept {
  Interruption::ignore();  // A terminal signals the whole group, but this must not look like a crash.
  output.capture();
  RemoteWatchdog watchdog(channel, output);
  for (Bytes request(sizeof(std::size_t)); channel.read(request) == request.size();) {
    const auto start = std::chrono::steady_clock::now();
    Result result = work(read_at<std::size_t>(request, 0, "a case's index"), lane, watchdog);
    result.output += output.take();
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    send(channel, {Message::Kind::done, 0, result});
  }
  ::_exit(0);
}

/// Only a crash during a launch is laid at the kernel's door.
Result crash_result(int status, bool was_launching) {
  std::string cause = formatted("exited with status {}", WEXITSTATUS(status));
  if (WIFSIGNALED(status))
    cause = formatted("was ended by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) cause += "; it may have run out of memory";
  Result result;
  result.add_problem(
      {was_launching ? FindingKind::fault : FindingKind::unsupported, "the process that ran this case " + cause});
  return result;
}

}  // namespace

Worker::Worker(unsigned lane, const Work& work) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    unsupported("cannot start a worker process: {}", errno_text());
  channel_ = Descriptor(ends[0]);
  const Descriptor worker_end(ends[1]);
  const pid_t supervisor = ::getpid();
  std::fflush(nullptr);  // Or the worker would inherit the pending text, and print it again.
  pid_ = ::fork();
  if (pid_ < 0) unsupported("cannot start a worker process: {}", errno_text());
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor) ::_exit(1);  // It died before the line above.
  serve(lane, work, worker_end, output_);
}

// If the worker has died meanwhile, take_message() finds that out.
void Worker::start(std::size_t index) {
  current_case_ = index;
  ::send(channel_.number(), &index, sizeof index, MSG_NOSIGNAL);
}

double Worker::seconds_left() const {
  return deadline_ ? deadline_->seconds_left() : std::numeric_limits<double>::infinity();
}

std::optional<Result> Worker::take_message() {
  std::optional<Message> message = receive(channel_);
  if (!message) return finish(crash_result(stop(), if_expired_.has_problem(FindingKind::timeout)));
  if (message->kind == Message::Kind::done) {
    if (message->result.has_problem(FindingKind::fault)) stop();
    return finish(std::move(message->result));
  }
  deadline_ = message->kind == Message::Kind::arm ? std::optional(Deadline(message->seconds)) : std::nullopt;
  if_expired_ = std::move(message->result);
  return std::nullopt;
}

std::optional<Result> Worker::check_deadline() {
  if (!deadline_ || !deadline_->has_passed()) return std::nullopt;
  stop();
  if_expired_.seconds = deadline_->allowance();
  return finish(std::move(if_expired_));
}

Result Worker::finish(Result result) {
  if (is_stopped()) result.output += output_.take();
  current_case_.reset();
  deadline_.reset();
  if_expired_ = {};
  return result;
}

/// Returns the wait status. A worker that is already dying keeps its own.
int Worker::stop() {
  int status = 0;
  if (pid_ <= 0) return status;
  ::kill(pid_, SIGKILL);
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

}  // namespace cubin::runner
