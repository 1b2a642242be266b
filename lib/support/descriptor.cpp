#include "support/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/error.hpp"

namespace cubin {

std::string errno_text() { return std::generic_category().message(errno); }

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
}

std::size_t Descriptor::read(std::span<std::uint8_t> into, std::optional<std::int64_t> offset) const {
  std::size_t filled = 0;
  while (filled < into.size()) {
    const std::span<std::uint8_t> rest = into.subspan(filled);
    const ssize_t count = offset ? ::pread(number_, rest.data(), rest.size(), *offset + static_cast<off_t>(filled))
                                 : ::read(number_, rest.data(), rest.size());
    if (count == 0 || (count < 0 && errno == ECONNRESET)) break;  // ECONNRESET: the socket's peer died.
    if (count < 0 && errno != EINTR) refuse("cannot read: {}", errno_text());
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return filled;
}

void Descriptor::write(ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) refuse("cannot write: {}", errno_text());
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0) refuse("cannot write: {}", errno_text());
}

void reserve_standard_descriptors() {
  if (::fcntl(STDIN_FILENO, F_GETFD) < 0) ::open("/dev/null", O_WRONLY);
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/full", O_RDONLY);  // Writing to /dev/stdout must fail too.
  }
}

}  // namespace cubin
