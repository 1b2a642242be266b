#pragma once

#include <array>
#include <csignal>

#include "support/descriptor.hpp"

namespace cubin {

/// Defers SIGINT, SIGTERM, SIGHUP and SIGPIPE, so that reports can be finished. The destructor raises the deferred
/// signal again, so the parent process sees the real cause. A second signal ends the process at once. Only one
/// Interruption may exist at a time.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  [[nodiscard]] bool has_happened() const;

  /// Becomes readable when a signal has arrived, for use with poll().
  [[nodiscard]] int descriptor() const { return event_.number(); }

  /// Ignores these signals. For a forked child, which its parent will stop.
  static void ignore();

 private:
  static constexpr std::array kSignals{SIGHUP, SIGINT, SIGPIPE, SIGTERM};

  Descriptor event_;
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace cubin
