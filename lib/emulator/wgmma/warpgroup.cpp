#include "emulator/wgmma/warpgroup.hpp"

#include <utility>

#include "emulator/block.hpp"
#include "support/format.hpp"

namespace cubin::emulator {

void Warpgroup::reset(RegisterIndex register_count) {
  *this = {};
  for (Member& member : members_) member.registers.reset(register_count);
}

Warpgroup::Member& Warpgroup::member_of(const Warp& warp) { return members_[warp.index() % kWarps]; }

std::uint32_t Warpgroup::issue(Warp& warp, const Operation& operation) {
  constexpr std::uint32_t kThreads = kWarps * kWarpSize;
  if (const std::uint32_t threads = warp.block().info().thread_count() - warp.index() / kWarps * kThreads;
      threads < kThreads)
    warp.fault(0, formatted("began a wgmma, which needs a warpgroup of 128 threads, but its own has {}", threads));

  const std::uint32_t number = ++member_of(warp).issued;
  if (number - issued_by_all_ > issued_by_some_.size()) issued_by_some_.push_back(operation);
  if (const Operation& first = issued_by_some_[number - issued_by_all_ - 1]; first != operation) {
    const bool is_a = first.a != operation.a;
    warp.fault(0, formatted("gave a wgmma the descriptor {:#x} for {}, but another warp of its warpgroup gave {:#x}",
                            is_a ? operation.a : operation.b, is_a ? "A" : "B", is_a ? first.a : first.b));
  }
  if (std::any_of(members_.begin(), members_.end(), [&](const Member& each) { return each.issued < number; }))
    return number;

  issued_by_all_ = number;
  issued_by_some_.pop_front();
  for (Member& member : members_) {
    if (member.held != nullptr && member.awaited == number) std::exchange(member.held, nullptr)->leave_barrier();
  }
  return number;
}

void Warpgroup::wait(Warp& warp, std::uint32_t number) {
  if (number <= issued_by_all_) return;
  Member& member = member_of(warp);
  member.awaited = number;
  member.held = &warp;
  warp.wait_at_barrier(kBarrier);
}

}  // namespace cubin::emulator
