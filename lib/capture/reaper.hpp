// The reaper is a process between the tool and the program that it captures. It adopts every process of the program
// whose parent ends. So it can kill them all, even those in another process group or session, and even after a SIGKILL
// of the tool. A process group would not do: the program must stay in the tool's, to keep the terminal.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>

namespace cubin::capture {

/// The reaper sends this when the program has ended, with its exit status as a shell gives it.
inline const int kStatusSignal = SIGRTMIN;
/// On this, or at the end of the tool, the reaper kills the program and all of its processes, and exits.
inline const int kKillAllSignal = SIGRTMIN + 1;

/// The exit status that a shell gives a program which this signal ended.
constexpr int status_after(int signal) { return 128 + signal; }

/// Turns a new child of `tool` into the reaper. `awaited` has the signals above, SIGCHLD and those to pass on to the
/// program, and must be blocked. `start` returns the program's process, or -1.
[[noreturn]] void become_reaper(pid_t tool, const sigset_t& awaited, const std::function<pid_t()>& start) noexcept;

}  // namespace cubin::capture
