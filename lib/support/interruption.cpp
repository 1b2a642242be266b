#include "support/interruption.hpp"

#include <sys/eventfd.h>

#include <cerrno>
#include <ctime>

namespace cubin {
namespace {

volatile std::sig_atomic_t received = 0;
volatile std::sig_atomic_t event_number = -1;

std::time_t seconds_now() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

extern "C" void note_signal(int signal) {
  static std::time_t first_time = 0;
  const int saved_errno = errno;
  if (received == 0) {
    received = signal;
    first_time = seconds_now();
    ::eventfd_write(event_number, 1);
  } else if (signal != SIGPIPE && seconds_now() > first_time + 1) {  // `timeout`, for one, sends the same signal twice.
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  errno = saved_errno;
}

}  // namespace

Interruption::Interruption() : event_(::eventfd(0, EFD_CLOEXEC)) {
  event_number = event_.number();
  struct sigaction action {};  // Without SA_RESTART, so that a write to a stalled terminal gives up.
  action.sa_handler = note_signal;
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    ::sigaction(kSignals[index], nullptr, &previous_[index]);
    if (previous_[index].sa_handler != SIG_IGN) ::sigaction(kSignals[index], &action, nullptr);  // As under nohup.
  }
}

Interruption::~Interruption() {
  for (std::size_t index = 0; index < kSignals.size(); ++index)
    ::sigaction(kSignals[index], &previous_[index], nullptr);
  if (received != 0) std::raise(received);
}

bool Interruption::has_happened() const { return received != 0; }

void Interruption::ignore() {
  for (const int signal : kSignals) std::signal(signal, SIG_IGN);
}

}  // namespace cubin
