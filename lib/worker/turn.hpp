// What a worker is asked to do with a case.
#pragma once

#include <functional>

#include "result/watchdog.hpp"

namespace cubin::worker {

/// What it takes to compile for a GPU without starting its driver.
struct Gpu {
  std::string architecture;
  std::uint32_t multiprocessors = 0;
  std::uint64_t max_shared_bytes = 0;
};

/// What stays the same for a worker and its replacements.
struct Role {
  unsigned number = 0;
  std::optional<Gpu> compiles_for{};  ///< Set for a helper that must not open the device.
};

struct Assignment {
  enum class Mode : std::uint8_t {
    alone,    ///< No helper works until the case has ended.
    shared,   ///< Helpers may work meanwhile.
    compile,  ///< Only compile what it needs, for a GPU or because it must run alone. The result is ignored.
  };

  std::size_t index = 0;
  Mode mode = Mode::alone;
  bool may_wait = true;  ///< For a compilation that another worker has started. Otherwise the case is postponed.
};

struct Turn : Assignment {
  const Role& role;
  Watchdog& watchdog;
  std::function<void(const Gpu&)> announce;  ///< Lets helpers start to compile for the GPU that was opened.
};

/// Thrown by a shared turn, to have the case started again with no helper at work.
struct MustRunAlone {};

/// Called in a worker. It may also throw SharedMemo::Busy.
using Work = std::function<Result(const Turn&)>;

}  // namespace cubin::worker
