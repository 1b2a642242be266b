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

}  // namespace

std::optional<std::string> run_isolated(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) unsupported("cannot start a process: {}", errno_text());
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) unsupported("cannot start a process: {}", errno_text());
  if (child == 0) answer(work, writing);
  writing.close();

  // The length shows whether the child finished: a program that ignores SIGCHLD gets no exit status.
  std::optional<std::string> result;
  if (Bytes length(sizeof(std::size_t)); reading.read(length) == length.size()) {
    Bytes contents(read_at<std::size_t>(length, 0, "a length"));
    if (reading.read(contents) == contents.size()) result = as_text(contents);
  }
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return result;
}

}  // namespace cubin
