// What a worker tells its supervisor, over a socket. Both ends are the same program, so the encoding is private.
#pragma once

#include <optional>

#include "runner/result.hpp"
#include "support/descriptor.hpp"

namespace cubin::runner {

struct Message {
  enum class Kind : std::uint8_t { arm, disarm, done };

  Kind kind = Kind::done;
  double seconds = 0;  ///< For `arm`.
  Result result{};     ///< For `arm`, the result if the time runs out.
};

void send(const Descriptor& pipe, Message message);

/// Empty if the worker is gone.
std::optional<Message> receive(const Descriptor& pipe);

}  // namespace cubin::runner
