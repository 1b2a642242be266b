// Four warps in a row, which issue the same wgmmas.
//
// Each warp computes its own 16 rows when it gets there, and waits for no other. But a wgmma is one operation, so a
// wait completes it for the whole warpgroup: CUTLASS lets a single thread tell the producer that a stage is free. A
// warp that waits is therefore held until the other three have issued what it waits for. That orders nothing else
// between them.
#pragma once

#include <deque>

#include "emulator/wgmma/registers.hpp"

namespace cubin::emulator {

class Warpgroup {
 public:
  static constexpr unsigned kWarps = 4;

  /// What Warp::barrier() gives for a warp that is held. PTX has no barrier with this number.
  static constexpr unsigned kBarrier = 128;

  /// What all four warps must agree on.
  struct Operation {
    std::uint64_t a = 0;  ///< A descriptor, or 0 if A is in registers.
    std::uint64_t b = 0;

    friend bool operator==(const Operation&, const Operation&) = default;
  };

  void reset(RegisterIndex register_count);

  /// Returns the wgmma's number. Each warp counts its own from 1.
  std::uint32_t issue(Warp& warp, const Operation& operation);
  [[nodiscard]] std::uint32_t issued_by(const Warp& warp) { return member_of(warp).issued; }

  /// Holds the warp until all four have issued the wgmma with that number.
  void wait(Warp& warp, std::uint32_t number);

  [[nodiscard]] RegistersInFlight& registers_of(const Warp& warp) { return member_of(warp).registers; }

 private:
  struct Member {
    RegistersInFlight registers;
    std::uint32_t issued = 0;
    std::uint32_t awaited = 0;
    Warp* held = nullptr;
  };

  Member& member_of(const Warp& warp);

  std::array<Member, kWarps> members_;
  std::uint32_t issued_by_all_ = 0;
  std::deque<Operation> issued_by_some_;
};

}  // namespace cubin::emulator
