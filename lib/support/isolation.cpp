#include "support/isolation.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace cubin {
namespace {

/// It leaves by _exit: the destructors and exit handlers that it inherited are not its own.
[[noreturn]] void answer(const std::function<std::string()>& work, const Descriptor& pipe) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_DUMPABLE, 0);  // A crash is expected, and should leave no core file.
  for (const int crash : {SIGSEGV, SIGBUS, SIGABRT}) std::signal(crash, SIG_DFL);
  const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.number(), stream);
  try {
    const std::string result = work();
    pipe.write(bytes_of(result.size()));
    pipe.write(as_bytes(result));
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

/// The length shows whether the child finished: a program that ignores SIGCHLD gets no exit status.
std::optional<std::string> read_answer(const Descriptor& pipe) noexcept try {
  Bytes length(sizeof(std::size_t));
  if (pipe.read(length) != length.size()) return std::nullopt;
  Bytes contents(read_at<std::size_t>(length, 0, "a length"));
  if (pipe.read(contents) != contents.size()) return std::nullopt;
  return std::string(as_text(contents));
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

Isolated::Isolated(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Shortage("cannot start a process: " + errno_text());
  answer_ = Descriptor(ends[0]);
  const Descriptor writing(ends[1]);
  child_ = ::fork();
  if (child_ < 0) throw Shortage("cannot start a process: " + errno_text());
  if (child_ == 0) answer(work, writing);
}

void Isolated::send_signal(int signal) const {
  if (child_ != 0) ::kill(child_, signal);
}

std::optional<std::string> Isolated::wait() noexcept {
  if (child_ == 0) return std::nullopt;
  std::optional<std::string> result = read_answer(answer_);
  answer_ = Descriptor();
  while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
  child_ = 0;
  return result;
}

}  // namespace cubin
