// Finds a draft whose replay does what the recorded launch did, and says how well.
#pragma once

#include "capture/replayer.hpp"

namespace cubin::capture {

struct Verdict {
  enum class Kind : std::uint8_t { exact, nondeterministic, faulted, unfinished, not_replayable };

  Kind kind = Kind::exact;
  Draft draft;
  std::string details{};
};

/// "exact", "not replayable"
std::string_view name_of(Verdict::Kind kind);

Verdict verify(const Recorded& recorded, Replayer& replayer);

}  // namespace cubin::capture
