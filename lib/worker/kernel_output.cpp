#include "worker/kernel_output.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <optional>

#include "support/error.hpp"

namespace cubin::worker {
namespace {

constexpr std::size_t kMaxLines = 100;
constexpr std::size_t kMaxLineLength = 1000;
constexpr std::size_t kMaxBytesRead = std::size_t{64} << 20;

/// The driver prints "file:line: function: block: [0,0,0], thread: [5,0,0] Assertion `x` failed." Returns such a line
/// without its block and thread, and nullopt for any other line.
std::optional<std::string> assertion_key(std::string_view line) {
  const std::size_t place = line.find("block: [");
  const std::size_t assertion = line.find("] Assertion `", place);
  if (assertion == std::string_view::npos) return std::nullopt;
  return formatted("{}{}", line.substr(0, place), line.substr(assertion));
}

}  // namespace

KernelOutput::KernelOutput() : file_(::memfd_create("kernel output", MFD_CLOEXEC)) {
  if (!file_.is_open() || ::fcntl(file_.number(), F_SETFL, O_APPEND) != 0) {
    throw Shortage("cannot make a file for the kernels' output: " + errno_text());
  }
}

void KernelOutput::capture() const {
  ::dup2(file_.number(), STDOUT_FILENO);
  ::dup2(file_.number(), STDERR_FILENO);
}

std::string KernelOutput::take() const {
  std::fflush(stdout);
  const off_t size = ::lseek(file_.number(), 0, SEEK_END);
  if (size <= 0) return "";
  Bytes text(std::min(static_cast<std::size_t>(size), kMaxBytesRead));
  ::lseek(file_.number(), 0, SEEK_SET);
  text.resize(file_.read(text));
  if (::ftruncate(file_.number(), 0) != 0) unsupported("cannot clear the kernels' output: {}", errno_text());
  return condense_kernel_output(as_text(text));
}

std::string condense_kernel_output(std::string_view text) {
  struct Line {
    std::string_view text;
    std::uint64_t repeats = 0;
  };
  std::vector<Line> lines;
  std::map<std::string, std::size_t> assertion_lines;
  std::uint64_t dropped = 0;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::optional<std::string> key = assertion_key(line);
    if (key && assertion_lines.contains(*key)) {
      ++lines[assertion_lines[*key]].repeats;
    } else if (key ? assertion_lines.size() < kMaxLines
                   : lines.size() < kMaxLines) {  // No flood of printf hides an assertion.
      if (key) assertion_lines[*key] = lines.size();
      lines.push_back({line});
    } else {
      ++dropped;
    }
  }
  std::string result;
  for (const Line& line : lines) {
    result += formatted("{}{}{}\n", line.text.substr(0, kMaxLineLength), line.text.size() > kMaxLineLength ? "..." : "",
                        line.repeats != 0 ? formatted(" (and {})", counted(line.repeats, "more thread")) : "");
  }
  return dropped != 0 ? result + formatted("(and {})\n", counted(dropped, "more line")) : result;
}

}  // namespace cubin::worker
