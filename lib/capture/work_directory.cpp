#include "capture/work_directory.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "support/error.hpp"

namespace cubin::capture {
namespace {

std::filesystem::path make_hidden_directory(const std::filesystem::path& parent) {
  std::string pattern = std::filesystem::absolute(parent) / ".capture-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) refuse("{}: cannot write there: {}", parent.string(), errno_text());
  return pattern;
}

void remove_quietly(const std::filesystem::path& path) {
  std::error_code left_behind;
  std::filesystem::remove_all(path, left_behind);
}

/// In a process of its own, which the signals for the parent's group do not reach.
std::string remove_after(pid_t parent, const std::filesystem::path& path) {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &awaited, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::setsid();
  if (int signal = 0; ::getppid() == parent) ::sigwait(&awaited, &signal);
  ::sleep(1);  // For the processes that write there to end.
  remove_quietly(path);
  return "";
}

}  // namespace

WorkDirectory::WorkDirectory(const std::filesystem::path& parent)
    : path_(make_hidden_directory(parent)), remover_([this, own = ::getpid()] { return remove_after(own, path_); }) {}

WorkDirectory::~WorkDirectory() {
  remove_quietly(path_);
  remover_.send_signal(SIGKILL);
}

}  // namespace cubin::capture
