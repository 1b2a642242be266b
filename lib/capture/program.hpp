// Runs the program whose launches are recorded.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <string>
#include <vector>

namespace cubin::capture {

using Variables = std::map<std::string, std::string>;

/// The variables that make frameworks allocate each array by itself, but for those that the user has set.
Variables allocator_variables();

/// If this process is killed while a Program exists, so are the program and all that it has started (reaper.hpp).
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  /// Leaves alone what a program that ended by itself has left running, as a shell does.
  ~Program();

  /// Runs the program at `path` with this process's streams, and with more variables in its environment. Returns its
  /// exit status as a shell gives it.
  ///
  /// A signal to stop goes to the program, and this process lives on to keep what was recorded. All of the program's
  /// processes are then killed: once it has ended, at a second signal or, unless the terminal sent the first, after
  /// `grace_seconds`.
  int run(const std::string& path, std::vector<std::string> words, const Variables& variables, double grace_seconds);

 private:
  int await_end(const sigset_t& awaited, double grace_seconds);
  void end_reaper(int signal);

  pid_t reaper_ = 0;
};

}  // namespace cubin::capture
