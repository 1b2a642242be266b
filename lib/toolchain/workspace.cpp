#include "toolchain/workspace.hpp"

#include <fcntl.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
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
int spawn(std::vector<std::string> words, const fs::path& log, const Descriptor& input, pid_t& child) {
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
  if (input.is_open()) {
    posix_spawn_file_actions_adddup2(&streams, input.number(), STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  return posix_spawn(&child, arguments.front(), &streams, &attributes, arguments.data(), environ);
}

/// Runs in a helper process between `parent` and the program, and cleans up if `parent` dies: workers are stopped by
/// SIGKILL, and cannot do that themselves. Returns the exit code, or else a message.
std::string guard(const std::vector<std::string>& words, const fs::path& directory, const Workspace& workspace,
                  pid_t parent, const Descriptor& input = {}) {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGTERM}) sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  for (const int signal : {SIGCHLD, SIGTERM}) std::signal(signal, SIG_DFL);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::setpgid(0, 0);                      // Ctrl-C is for the parent alone.
  ::prctl(PR_SET_NAME, "cubin-guard");  // So is `killall cubin-tool`.
  if (::getppid() != parent) ::raise(SIGTERM);

  fs::current_path(directory);
  ::setenv("TMPDIR", workspace.path().c_str(), 1);
  pid_t child = 0;
  if (const int error = spawn(words, workspace.path() / kLogName, input, child); error != 0)
    return "cannot be started: " + std::generic_category().message(error);
  int status = 0;
  for (int signal = 0; ::waitpid(child, &status, WNOHANG) == 0;) {
    if (sigwait(&awaited, &signal) != 0 || signal != SIGTERM) continue;
    ::kill(-child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    workspace.remove();
    return "was stopped";
  }
  ::kill(-child, SIGKILL);  // Its children would run on, and keep the socket open.
  return WIFEXITED(status) ? std::to_string(WEXITSTATUS(status)) : formatted("died: {}", ::strsignal(WTERMSIG(status)));
}

/// Whether the guard's message blames a lack of memory or processes. SIGKILL is how the system frees memory.
bool is_shortage(std::string_view message) {
  return message.ends_with(::strsignal(SIGKILL)) || message.ends_with(std::generic_category().message(EAGAIN)) ||
         message.ends_with(std::generic_category().message(ENOMEM));
}

}  // namespace

void Workspace::write(const std::string& name, std::string_view contents) const {
  make_directories((path() / name).parent_path());
  write_file(path() / name, contents);
}

Workspace::Outcome Workspace::run(const std::vector<std::string>& words, const fs::path& directory) const {
  const std::string answer = run_isolated([&, parent = ::getpid()] {
                               return guard(words, directory, *this, parent);
                             }).value_or("cannot be started");
  const std::optional<std::uint64_t> exit_code = parse_unsigned(answer);
  if (!exit_code && is_shortage(answer)) throw Shortage(formatted("{} {}", words.front(), answer));
  if (!exit_code) unsupported("{} {}", words.front(), answer);
  return {static_cast<int>(*exit_code), std::string(trimmed(read(kLogName).text()))};
}

Conversation::Conversation(const Workspace& workspace, const std::vector<std::string>& words, const fs::path& directory)
    : workspace_(workspace) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    unsupported("cannot start {}: {}", words.front(), errno_text());
  socket_ = Descriptor(ends[0]);
  const Descriptor input(ends[1]);
  guard_.emplace([&, parent = ::getpid()] { return guard(words, directory, workspace, parent, input); });
}

Conversation::~Conversation() {
  ::shutdown(socket_.number(), SHUT_RDWR);
  guard_->send_signal(SIGTERM);
}

std::optional<std::string> Conversation::ask(std::string line, const Deadline& deadline) {
  constexpr double kLongestPoll = 3600;
  line += '\n';
  std::string answer;
  std::array<char, 4096> piece{};
  for (std::string_view unsent = line; !answer.ends_with('\n');) {
    if (deadline.has_passed()) return std::nullopt;
    pollfd request{socket_.number(), static_cast<short>(unsent.empty() ? POLLIN : POLLOUT), 0};
    if (::poll(&request, 1, static_cast<int>(std::ceil(1000 * std::min(deadline.seconds_left(), kLongestPoll)))) <= 0)
      continue;
    const ssize_t count = unsent.empty()
                              ? ::recv(socket_.number(), piece.data(), piece.size(), MSG_DONTWAIT)
                              : ::send(socket_.number(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count <= 0) return std::nullopt;
    if (unsent.empty()) {
      answer.append(piece.data(), static_cast<std::size_t>(count));
    } else {
      unsent.remove_prefix(static_cast<std::size_t>(count));
    }
  }
  return answer;
}

// The guard holds the socket too, so it has ended if the socket has.
std::string Conversation::describe_end() {
  constexpr std::size_t kMostShown = 4000;
  const std::string answer = guard_->wait().value_or("was stopped");
  std::string end = parse_unsigned(answer) ? "ended with exit code " + answer : answer;
  if (!path_exists(workspace_.path() / kLogName)) return end;
  return std::string(trimmed(formatted("{}\n{}", end, workspace_.read(kLogName).text().substr(0, kMostShown))));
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
