#include "capture/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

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

int await_program(pid_t child, const sigset_t& awaited) {
  int status = 0;
  for (bool is_stopping = false; ::waitpid(child, &status, WNOHANG) == 0;) {
    siginfo_t signal{};
    if (::sigwaitinfo(&awaited, &signal) < 0 || signal.si_signo == SIGCHLD) continue;
    if (std::exchange(is_stopping, true)) {
      ::kill(child, SIGKILL);
    } else if (signal.si_code != SI_KERNEL) {  // The terminal has signalled the program too.
      ::kill(child, signal.si_signo);
    }
  }
  constexpr int kSignalled = 128;
  return WIFSIGNALED(status) ? kSignalled + WTERMSIG(status) : WEXITSTATUS(status);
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

int run_program(const std::string& path, std::vector<std::string> words, const Variables& variables) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Shortage("cannot start a process: " + errno_text());
  const Descriptor failures(ends[0]);
  Descriptor failure(ends[1]);

  sigset_t awaited;
  sigset_t usual;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&awaited, signal);  // As under nohup.
  }
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &awaited, &usual);
  const pid_t child = ::fork();
  if (child < 0) throw Shortage("cannot start a process: " + errno_text());
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::sigprocmask(SIG_SETMASK, &usual, nullptr);
    become(path, words, variables, failure);
  }
  failure.close();
  Bytes cause(256);
  cause.resize(failures.read(cause));
  const int status = await_program(child, awaited);

  // `timeout` signals both this process and its group, and the second may still be pending.
  for (const timespec now{}; ::sigtimedwait(&awaited, nullptr, &now) > 0;) {
  }
  ::sigprocmask(SIG_SETMASK, &usual, nullptr);
  if (!cause.empty()) refuse("{}: cannot run: {}", words.front(), as_text(cause));
  return status;
}

}  // namespace cubin::capture
