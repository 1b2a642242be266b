// A kernel's memory accesses go through here. Each is located, sent to the observers, and carried out with its unset
// bits.
#pragma once

#include "emulator/locate.hpp"

namespace cubin::emulator {

/// Each lane's value of the step's address operand.
Addresses addresses_of(Warp& warp, const Step& step);

/// `copy` is the asynchronous copy that makes the access, if any does.
void read_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, Payload& payload,
                const AsyncCopy* copy = nullptr);
void write_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const Payload& payload,
                 const AsyncCopy* copy = nullptr);

// A copy with AsyncCopy::issuers reads and writes 32 pieces at a time, in place of 32 lanes. The pieces may lie
// anywhere, as under a swizzle. These help where they are consecutive, so that a payload's bytes are in the order of
// memory.

Addresses pieces_from(std::uint64_t address);

/// Calls `visit(offset, pieces)` for each 32 pieces of a range, whose size is a multiple of a piece's.
template <typename Visit>
void for_each_batch(std::uint32_t size, const Visit& visit) {
  const std::uint32_t count = size / kPieceBytes;
  for (std::uint32_t done = 0; done < count; done += kWarpSize)
    visit(done * kPieceBytes, kAllLanes >> (kWarpSize - std::min(count - done, kWarpSize)));
}

/// `unpack(registers, bytes)` moves a payload's bytes to the step's results. It is called again for the unset bits.
template <typename Unpack>
void to_registers(Warp& warp, const Step& step, Mask lanes, const Payload& payload, const Unpack& unpack) {
  unpack(warp.registers(0), payload.values.data());
  if (payload.unset_lanes != 0) warp.unset()->unpack(step, lanes, payload, unpack);
}

/// `pack(registers, bytes)` moves the step's sources to a payload's bytes. It is called again for the unset bits.
template <typename Pack>
void from_registers(Warp& warp, const Step& step, Mask lanes, Payload& payload, const Pack& pack) {
  pack(warp.registers(0), payload.values.data());
  if (UnsetTracker* const unset = warp.unset(); unset != nullptr && unset->stores_unset(step))
    unset->pack(warp, step, lanes, payload, pack);
}

/// Where the unset bits that a lane reads at byte `at` of its access come from.
UnsetSource source_of_unset(Warp& warp, const Part& part, unsigned lane, unsigned at = 0);

/// The lanes of an atomic that are in one part. The caller changes their bytes in place, and then calls finish().
class AtomicPart : public Part {
 public:
  AtomicPart(Warp& warp, const Access& access, const Addresses& addresses, Mask all_lanes,
             const AsyncCopy* copy = nullptr);

  void finish(bool has_changed_memory) const;

 private:
  [[nodiscard]] std::uint32_t bytes_past_end() const;

  Warp& warp_;
  const Access& access_;
  std::uint32_t past_end_;
};

/// Calls `update(part, lane)` for each lane, in the Scheduler's order. It returns whether it changed memory.
template <typename Update>
void update_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const Update& update) {
  while (lanes != 0) {
    const AtomicPart part(warp, access, addresses, lanes);
    bool has_changed_memory = false;
    warp.scheduler().order_lanes(part.lanes, [&](unsigned lane) { has_changed_memory |= update(part, lane); });
    part.finish(has_changed_memory);
    lanes &= ~part.lanes;
  }
}

/// One lane's read of a value, whose unset bits are ignored.
template <typename T>
T read_one(Warp& warp, unsigned lane, Access access, std::uint64_t address) {
  access.size = sizeof(T);
  Payload payload;
  read_lanes(warp, access, Addresses::all(address), bit_of(lane), payload);
  T value;
  std::memcpy(&value, &payload.values[lane * sizeof value], sizeof value);
  return value;
}

}  // namespace cubin::emulator
