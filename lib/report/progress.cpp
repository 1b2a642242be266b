#include "report/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "support/format.hpp"

namespace cubin::report {

// Not when the results go through a pipe to the same terminal: they would arrive in the middle of the line.
Progress::Progress(std::size_t case_count)
    : case_count_(case_count), is_enabled_(is_interactive(stdout) && is_interactive(stderr)) {}

void Progress::show(std::size_t index, std::string_view name) {
  if (!is_enabled_) return;
  winsize size{};
  const std::size_t width = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
  // It must not wrap, or it could not be erased; so each character takes one column.
  std::string line = formatted("[{}/{}] {}", index + 1, case_count_, name).substr(0, width - 1);
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  std::fputs(formatted("\r\033[K{}", line).c_str(), stderr);
  is_showing_ = true;
}

void Progress::clear() {
  if (std::exchange(is_showing_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace cubin::report
