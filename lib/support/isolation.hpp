#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "support/descriptor.hpp"

namespace cubin {

/// Work that runs in a forked child, whose output is discarded.
class Isolated {
 public:
  explicit Isolated(const std::function<std::string()>& work);
  Isolated(const Isolated&) = delete;
  Isolated& operator=(const Isolated&) = delete;
  ~Isolated() { wait(); }

  /// Does nothing once it has been waited for.
  void send_signal(int signal) const;

  /// The work's result. Empty if it crashed or threw, and after the first call.
  std::optional<std::string> wait() noexcept;

 private:
  Descriptor answer_;
  pid_t child_ = 0;
};

inline std::optional<std::string> run_isolated(const std::function<std::string()>& work) {
  return Isolated(work).wait();
}

}  // namespace cubin
