#pragma once

#include <functional>
#include <vector>

#include "support/bytes.hpp"
#include "support/violation.hpp"

namespace cubin::device {

using Address = std::uint64_t;

/// Where a value that was never written was first used.
struct UnsetOrigin {
  std::string memory;       ///< The name of the buffer or variable that it was read from, if any.
  std::string description;  ///< Lines for a message.
};

/// What kernels have stored in a buffer that depends on values which were never written.
struct UnsetResults {
  Bytes bits;  ///< For each byte, the bits that do. Empty if none does.
  std::function<UnsetOrigin(std::uint64_t offset)> origin_at;
};

/// The checks that a device makes while kernels run. Only the CPU device has them.
class Monitor {
 public:
  struct Checks {
    bool finds_races = true;
    bool tracks_unset = true;
  };

  virtual ~Monitor() = default;

  /// For the launches that follow.
  virtual void set_checks(const Checks& checks) = 0;

  /// The buffer holds only poison.
  virtual void mark_never_written(Address buffer, std::uint64_t size) = 0;

  /// No kernel should change the buffer, so reading it needs no checks until one does.
  virtual void mark_input(Address buffer) = 0;

  virtual UnsetResults find_unset(Address buffer, std::uint64_t size) = 0;

  /// What the launches since the last call did that is against the rules, but harmless on today's GPUs.
  virtual std::vector<Violation> take_warnings() = 0;
};

}  // namespace cubin::device
