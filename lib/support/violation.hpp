#pragma once

#include <cstdint>

#include "cubin/error.hpp"

namespace cubin {

/// A kernel fault with a known cause. The CPU device throws it, or gives it as a warning if it is harmless on today's
/// GPUs. A GPU reports only that the kernel faulted.
class Violation : public Error {
 public:
  enum class Rule : std::uint8_t { overrun, race, deadlock, unset, volatile_use };

  Violation(Rule rule, const std::string& message, std::string buffer = {})
      : Error(ErrorKind::fault, message), rule_(rule), buffer_(std::move(buffer)) {}

  [[nodiscard]] Rule rule() const { return rule_; }

  /// The buffer involved, or empty.
  [[nodiscard]] const std::string& buffer() const { return buffer_; }

 private:
  Rule rule_;
  std::string buffer_;
};

}  // namespace cubin
