#pragma once

#include <array>
#include <csignal>

#include "support/descriptor.hpp"

namespace cubin {

/// While it lives, Ctrl-C, a scheduler's SIGTERM, a hang-up and a closed pipe only take note. When it ends, such a
/// signal ends the process after all, so that the caller sees why. A second one does so at once. There may be one at a
/// time.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  [[nodiscard]] bool has_happened() const;

  /// Readable once it has.
  [[nodiscard]] int descriptor() const { return event_.number(); }

  /// For a forked child, which its parent will stop.
  static void ignore();

 private:
  static constexpr std::array kSignals{SIGHUP, SIGINT, SIGPIPE, SIGTERM};

  Descriptor event_;
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace cubin
