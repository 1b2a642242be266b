#include "capture/reaper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <vector>

namespace cubin::capture {
namespace {

/// Returns whether it killed any. A child of another user, as under sudo, cannot be killed, and is not waited for.
bool kill_children() {
  std::ifstream children("/proc/thread-self/children");
  std::vector<pid_t> killed;
  for (pid_t child = 0; children >> child;) {
    // If /proc is that of another PID namespace, its numbers mean other processes here.
    if (siginfo_t unused{}; ::waitid(P_PID, child, &unused, WEXITED | WNOHANG | WNOWAIT) != 0) continue;
    if (::kill(child, SIGKILL) == 0) killed.push_back(child);
  }
  for (const pid_t child : killed) ::waitpid(child, nullptr, 0);
  return !killed.empty();
}

/// Returns whether the program is among the children that have ended, and tells the tool if so.
bool reap_children(pid_t program, pid_t tool) {
  bool has_ended = false;
  int status = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    if (child != program) continue;
    has_ended = true;
    ::sigqueue(tool, kStatusSignal, {WIFSIGNALED(status) ? status_after(WTERMSIG(status)) : WEXITSTATUS(status)});
  }
  return has_ended;
}

}  // namespace

void become_reaper(pid_t tool, const sigset_t& awaited, const std::function<pid_t()>& start) noexcept {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_PDEATHSIG, kKillAllSignal);
  pid_t program = ::getppid() == tool ? start() : -1;
  if (program < 0) ::_exit(1);
  // It must outlive a kill of the tool's process group, and one by the tool's name.
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "capture-reaper");

  for (int signal = 0; ::sigwait(&awaited, &signal) == 0 && signal != kKillAllSignal;) {
    if (signal == SIGCHLD) {
      if (reap_children(program, tool)) program = 0;
    } else if (program != 0) {
      ::kill(program, signal);
    }
  }
  while (kill_children()) {  // Each round adopts the next generation.
  }
  ::_exit(0);
}

}  // namespace cubin::capture
