#include "capture/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "capture/reaper.hpp"
#include "support/deadline.hpp"
#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace cubin::capture {
namespace {

/// If it cannot, it writes the cause to `failure`.
[[noreturn]] void become(const std::string& path, std::vector<std::string>& words, const Variables& variables,
                         const Descriptor& failure) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  ::execv(path.c_str(), arguments.data());
  failure.write(as_bytes(errno_text()));
  ::_exit(1);
}

/// Those of the reaper, and those that ask this process to stop.
sigset_t awaited_signals() {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, kStatusSignal, kKillAllSignal}) sigaddset(&awaited, signal);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited, signal);  // As under nohup.
  }
  return awaited;
}

}  // namespace

Variables allocator_variables() {
  const auto is_set = [](const char* name) { return environment(name).has_value(); };
  Variables variables;
  if (!is_set("PYTORCH_CUDA_ALLOC_CONF") && !is_set("PYTORCH_ALLOC_CONF") && !is_set("PYTORCH_NO_CUDA_MEMORY_CACHING"))
    variables["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync";
  if (!is_set("XLA_PYTHON_CLIENT_ALLOCATOR")) variables["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform";
  return variables;
}

Program::~Program() { end_reaper(SIGKILL); }

int Program::run(const std::string& path, std::vector<std::string> words, const Variables& variables,
                 double grace_seconds) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Shortage("cannot start a process: " + errno_text());
  const Descriptor failures(ends[0]);
  Descriptor failure(ends[1]);

  const sigset_t awaited = awaited_signals();
  sigset_t usual;
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &awaited, &usual);
  const auto start = [&] {
    const pid_t program = ::fork();
    if (program < 0) failure.write(as_bytes(errno_text()));
    if (program == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::sigprocmask(SIG_SETMASK, &usual, nullptr);
      become(path, words, variables, failure);
    }
    failure.close();
    return program;
  };
  const pid_t tool = ::getpid();
  const pid_t reaper = ::fork();
  if (reaper < 0) throw Shortage("cannot start a process: " + errno_text());
  if (reaper == 0) become_reaper(tool, awaited, start);
  reaper_ = reaper;
  failure.close();
  Bytes cause(256);
  cause.resize(failures.read(cause));
  const int status = await_end(awaited, grace_seconds);

  // `timeout` signals both this process and its group, and the second may still be pending.
  for (const timespec now{}; ::sigtimedwait(&awaited, nullptr, &now) > 0;) {
  }
  ::sigprocmask(SIG_SETMASK, &usual, nullptr);
  if (!cause.empty()) refuse("{}: cannot run: {}", words.front(), as_text(cause));
  return status;
}

int Program::await_end(const sigset_t& awaited, double grace_seconds) {
  const timespec pause{0, 100'000'000};
  int status = status_after(SIGKILL);
  bool is_stopping = false;
  for (std::optional<Deadline> grace; !grace || !grace->has_passed();) {
    siginfo_t signal{};
    if (::sigtimedwait(&awaited, &signal, grace ? &pause : nullptr) < 0) continue;
    if (signal.si_signo == kStatusSignal) {
      status = signal.si_value.sival_int;
      break;
    }
    if (signal.si_signo == SIGCHLD) {
      if (::waitpid(reaper_, nullptr, WNOHANG) == 0) continue;
      reaper_ = 0;  // Its end has killed the program.
      break;
    }
    if (std::exchange(is_stopping, true)) break;
    if (signal.si_code == SI_KERNEL) continue;  // The terminal has signalled the program too.
    ::kill(reaper_, signal.si_signo);
    grace.emplace(grace_seconds);
  }
  if (is_stopping) end_reaper(kKillAllSignal);
  return status;
}

void Program::end_reaper(int signal) {
  if (reaper_ == 0) return;
  ::kill(reaper_, signal);
  while (::waitpid(reaper_, nullptr, 0) < 0 && errno == EINTR) {
  }
  reaper_ = 0;
}

}  // namespace cubin::capture
