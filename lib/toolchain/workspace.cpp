#include "toolchain/workspace.hpp"

#include <fcntl.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/error.hpp"
#include "support/isolation.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLogName = "log";

/// Starts the program in its own process group, with default signal handling. Returns 0 or an errno.
int spawn(std::vector<std::string> words, const fs::path& log, pid_t& child) {
  std::vector<char*> arguments(words.size() + 1);
  std::transform(words.begin(), words.end(), arguments.begin(), [](std::string& word) { return word.data(); });
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  return posix_spawn(&child, arguments.front(), &streams, &attributes, arguments.data(), environ);
}

/// Runs in a helper process between `parent` and the program, and cleans up if `parent` dies: workers are stopped by
/// SIGKILL, and cannot do that themselves. Returns the exit code, or else a message.
std::string guard(const std::vector<std::string>& words, const fs::path& directory, const Workspace& workspace,
                  pid_t parent) {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGTERM}) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  for (const int signal : {SIGCHLD, SIGTERM}) std::signal(signal, SIG_DFL);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::setpgid(0, 0);  // Ctrl-C is for the parent alone.
  if (::getppid() != parent) ::raise(SIGTERM);

  fs::current_path(directory);
  ::setenv("TMPDIR", workspace.path().c_str(), 1);
  pid_t child = 0;
  if (const int error = spawn(words, workspace.path() / kLogName, child); error != 0)
    return "cannot be started: " + std::generic_category().message(error);
  int status = 0;
  for (int signal = 0; ::waitpid(child, &status, WNOHANG) == 0;) {
    if (sigwait(&awaited, &signal) != 0 || signal != SIGTERM) continue;
    ::kill(-child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    workspace.remove();
    return "was stopped";
  }
  return WIFEXITED(status) ? std::to_string(WEXITSTATUS(status)) : formatted("died: {}", ::strsignal(WTERMSIG(status)));
}

}  // namespace

void Workspace::write(const std::string& name, std::string_view contents) const {
  make_directories((path() / name).parent_path());
  OutputFile file(path() / name);
  file.write(contents);
  file.commit();
}

Workspace::Outcome Workspace::run(const std::vector<std::string>& words, const fs::path& directory) const {
  const std::string answer = run_isolated([&, parent = ::getpid()] {
                               return guard(words, directory, *this, parent);
                             }).value_or("cannot be started");
  const std::optional<std::uint64_t> exit_code = parse_unsigned(answer);
  if (!exit_code) unsupported("{} {}", words.front(), answer);
  return {static_cast<int>(*exit_code), std::string(trimmed(read(kLogName).text()))};
}

std::string resolved_directory(const fs::path& directory) {
  std::error_code unreadable;
  const fs::path real_path = fs::canonical(directory.empty() ? "." : directory, unreadable);
  return unreadable ? fs::absolute(directory) : real_path;
}

std::optional<std::string> resolved_file(const std::string& path) {
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return std::nullopt;
  return resolved_directory(fs::path(path).parent_path()) / fs::path(path).filename();
}

std::optional<std::string> find_program(const std::string& name, const std::vector<std::string>& directories) {
  const std::vector<llvm::StringRef> paths(directories.begin(), directories.end());
  const llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name, paths);
  if (!found || !llvm::sys::fs::can_execute(*found)) return std::nullopt;
  return fs::absolute(*found);
}

}  // namespace cubin::toolchain
