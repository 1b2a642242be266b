// cp.async and mbarrier. A copy poisons its destination at once and fills it only when it is waited for, so a kernel
// that reads too early, or still needs the old contents, fails here although it may be lucky on a GPU.
#include "emulator/access.hpp"
#include "emulator/instructions/instructions.hpp"
#include "emulator/instructions/lanewise.hpp"
#include "support/format.hpp"

namespace cubin::emulator {
namespace {

/// The eight bytes of an mbarrier, which PTX leaves opaque.
struct MemoryBarrier {
  s64 pending : 21;
  s64 expected : 21;
  s64 transactions : 21;
  u64 phase : 1;

  void advance_if_complete() {
    if (pending != 0 || transactions != 0) return;
    pending = expected;
    phase ^= 1;
  }
};

constexpr Access kBarrierAccess{Space::shared, sizeof(MemoryBarrier), true, true};

u32 operand_of(Warp& warp, const Step& step, std::size_t index, unsigned lane) {
  return (*warp.planes(step.operands[index]))[lane];
}

/// Returns the barrier as it was before.
template <typename Change>
MemoryBarrier change_barrier(Warp& warp, unsigned lane, u64 address, const Change& change) {
  Addresses addresses;
  addresses[lane] = address;
  std::uint8_t* const place = locate_for_updating(warp, kBarrierAccess, addresses, bit_of(lane))[lane];
  MemoryBarrier barrier{};
  std::memcpy(&barrier, place, sizeof barrier);
  const MemoryBarrier before = barrier;
  change(barrier);
  if (barrier.pending < 0)
    warp.fault(lane, "arrived at an mbarrier more often than it expects, or before it was initialised");
  barrier.advance_if_complete();
  std::memcpy(place, &barrier, sizeof barrier);
  return before;
}

void complete_copies(Warp& warp, unsigned lane, u64 groups_before) {
  std::vector<PendingCopy>& pending = warp.copies[lane].pending;
  const auto end = std::find_if(pending.begin(), pending.end(),
                                [&](const PendingCopy& copy) { return copy.group >= groups_before; });
  for (const PendingCopy& copy : std::span(pending.begin(), end))
    write_one(warp, lane, {Space::shared, copy.size}, copy.destination, copy.bytes.data());
  pending.erase(pending.begin(), end);
}

/// The operands are the source's address and the number of bytes to take from it. The rest become zero.
void start_copy(Warp& warp, const Step& step, Mask lanes) {
  const Addresses destinations = addresses_of(warp, step.address);
  for_each_lane(lanes, [&](unsigned lane) {
    const auto source = get_lane<u64>(warp.planes(step.operands[0]), lane);
    const u32 taken = operand_of(warp, step, 1, lane);
    PendingCopy copy{static_cast<u32>(destinations[lane]), step.access.size, warp.copies[lane].committed_groups};
    if (taken > copy.size) warp.fault(lane, formatted("asked for {} bytes in a copy of {}", taken, copy.size));
    poison(std::span(copy.bytes).first(copy.size));
    write_one(warp, lane, step.access, copy.destination, copy.bytes.data());
    copy.bytes = {};
    if (taken == copy.size) {
      std::memcpy(copy.bytes.data(), read_one(warp, lane, {Space::global, copy.size}, source), taken);
    } else {
      if (taken != 0) require_alignment(warp, lane, source, copy.size);
      for (u32 byte = 0; byte < taken; ++byte)
        copy.bytes.at(byte) = *read_one(warp, lane, {Space::global, 1}, source + byte);
    }
    warp.copies[lane].pending.push_back(copy);
  });
}

void commit_copies(Warp& warp, const Step& /*step*/, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { ++warp.copies[lane].committed_groups; });
}

/// The mode is the number of groups that may stay pending.
void wait_for_copies(Warp& warp, const Step& step, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const u64 committed = warp.copies[lane].committed_groups;
    complete_copies(warp, lane, committed - std::min<u64>(committed, step.mode));
  });
}

/// The mode is 1 if this counts as one of the barrier's expected arrivals.
void arrive_after_copies(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step.address);
  for_each_lane(lanes, [&](unsigned lane) {
    complete_copies(warp, lane, ~u64{0});
    change_barrier(warp, lane, addresses[lane], [&](MemoryBarrier& barrier) { barrier.pending -= step.mode; });
  });
}

/// From global to shared memory, at once. The operands are the source, the size and the barrier's address.
void copy_in_bulk(Warp& warp, const Step& step, Mask lanes) {
  constexpr std::uint8_t kPiece = 16;
  const Addresses destinations = addresses_of(warp, step.address);
  for_each_lane(lanes, [&](unsigned lane) {
    const auto source = get_lane<u64>(warp.planes(step.operands[0]), lane);
    const u32 size = operand_of(warp, step, 1, lane);
    if (size % kPiece != 0)
      warp.fault(lane, formatted("asked for a bulk copy of {} bytes, which is not a multiple of 16", size));
    for (u32 done = 0; done < size; done += kPiece) {
      write_one(warp, lane, {Space::shared, kPiece}, destinations[lane] + done,
                read_one(warp, lane, {Space::global, kPiece}, source + done));
    }
    change_barrier(warp, lane, operand_of(warp, step, 2, lane),
                   [&](MemoryBarrier& barrier) { barrier.transactions -= size; });
  });
}

/// For an instruction with a second address, which the step has no field for.
PlaneIndex computed_address(Decoder& decoder, std::size_t index) {
  Space space = Space::global;
  const AddressOperand address = decoder.address(index, space);
  const PlaneIndex offset = decoder.constant(address.offset);
  if (address.is_wide)
    return compute(
        decoder, [](u64 base, u64 by) { return base + by; }, address.base, offset);
  return compute(
      decoder, [](u32 base, u32 by) { return u64{base + by}; }, address.base, offset);
}

Step& emit_on_shared(Decoder& decoder, std::size_t address_index, Handler handler, std::vector<PlaneIndex> operands) {
  Space space = Space::shared;  // The lower half of a generic address is the shared one.
  const AddressOperand address = decoder.address(address_index, space);
  return decoder.emit_access(handler, std::move(operands), {}, address);
}

void decode_plain_copy(Decoder& decoder) {
  const bool has_policy = decoder.take("L2::cache_hint");
  if (has_policy) decoder.operand(decoder.operand_count() - 1);
  take_cache_hints(decoder, 0);
  const u64 size = decoder.immediate(2);
  if (size != 4 && size != 8 && size != 16) decoder.malformed("it copies 4, 8 or 16 bytes");
  PlaneIndex taken = decoder.constant(size);
  if (decoder.operand_count() > (has_policy ? 4 : 3)) {
    const ptx::Variable* const given = decoder.register_of(decoder.operand(3));
    const bool is_predicate = given != nullptr && given->type.kind == Type::Kind::predicate;
    taken = is_predicate ? compute(
                               decoder, [](u32 all, u32 ignores) { return all & ~ignores; }, taken,
                               decoder.source(3, type_of<Predicate>()))
                         : decoder.source(3, type_of<u32>());
  }
  emit_on_shared(decoder, 0, start_copy, {computed_address(decoder, 1), taken}).access = {
      Space::shared, static_cast<std::uint8_t>(size)};
}

void decode_copy(Decoder& decoder) {
  decoder.require_one_of({"async"});
  if (const std::optional<unsigned> grouping = decoder.take_one_of({"commit_group", "wait_group", "wait_all"})) {
    if (*grouping != 1) decoder.emit(commit_copies);
    if (*grouping != 0)
      decoder.emit(wait_for_copies).mode = *grouping == 1 ? static_cast<u32>(decoder.immediate(0)) : 0;
    return;
  }
  if (decoder.take("mbarrier")) {
    decoder.require_one_of({"arrive"});
    decoder.require_one_of({"b64"});
    take_access(decoder);
    emit_on_shared(decoder, 0, arrive_after_copies, {}).mode = decoder.take("noinc") ? 1 : 0;
    return;
  }
  if (decoder.require_one_of({"global", "shared", "shared::cta", "shared::cluster"}) == 0) decoder.lacks();
  decoder.require_one_of({"global"});
  if (!decoder.take("bulk")) return decode_plain_copy(decoder);
  if (decoder.take("tensor")) decoder.lacks();
  decoder.require_one_of({"mbarrier::complete_tx::bytes"});
  take_cache_hints(decoder, 4);
  emit_on_shared(decoder, 0, copy_in_bulk,
                 {computed_address(decoder, 1), decoder.source(2, type_of<u32>()), computed_address(decoder, 3)});
}

void initialize_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step.address);
  for_each_lane(lanes, [&](unsigned lane) {
    const u32 count = operand_of(warp, step, 0, lane);
    const MemoryBarrier barrier{count, count, 0, 0};
    write_one(warp, lane, {Space::shared, sizeof barrier}, addresses[lane], &barrier);
  });
}

/// The operands are the result, then the changes to the pending, expected and transaction counts.
void update_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step.address);
  for_each_lane(lanes, [&](unsigned lane) {
    set_lane(warp.planes(step.operands[0]), lane,
             change_barrier(warp, lane, addresses[lane], [&](MemoryBarrier& barrier) {
               barrier.pending -= operand_of(warp, step, 1, lane);
               barrier.expected -= operand_of(warp, step, 2, lane);
               barrier.transactions += static_cast<s32>(operand_of(warp, step, 3, lane));
             }));
  });
}

/// The operands are the result and the parity of the phase that is waited for.
void test_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Pointers pointers = locate_for_reading(warp, kBarrierAccess, addresses_of(warp, step.address), lanes);
  for_each_lane(lanes, [&](unsigned lane) {
    MemoryBarrier barrier{};
    std::memcpy(&barrier, pointers[lane], sizeof barrier);
    set_lane(warp.planes(step.operands[0]), lane, truth(barrier.phase != (operand_of(warp, step, 1, lane) & 1)));
  });
}

void decode_barrier_test(Decoder& decoder) {
  const PlaneIndex parity = decoder.take("parity")
                                ? decoder.source(2, type_of<u32>())
                                : compute(
                                      decoder, [](MemoryBarrier state) { return static_cast<u32>(state.phase); },
                                      decoder.source(2, type_of<u64>()));
  if (decoder.operand_count() > 3) decoder.operand(3);  // How long it may suspend the thread.
  emit_on_shared(decoder, 1, test_barrier, {decoder.destination(0, type_of<Predicate>()), parity});
}

void decode_barrier_arrival(Decoder& decoder, bool drops) {
  decoder.take("noComplete");
  const PlaneIndex zero = decoder.constant(0);
  const bool expects_bytes = decoder.take("expect_tx");
  const PlaneIndex given = decoder.operand_count() > 2 ? decoder.source(2, type_of<u32>()) : decoder.constant(1);
  const PlaneIndex count = expects_bytes ? decoder.constant(1) : given;
  emit_on_shared(decoder, 1, update_barrier,
                 {decoder.destination(0, type_of<u64>()), count, drops ? count : zero, expects_bytes ? given : zero});
}

void decode_mbarrier(Decoder& decoder) {
  take_access(decoder);
  decoder.require_one_of({"b64"});
  if (const auto drops = decoder.take_one_of({"arrive", "arrive_drop"}))
    return decode_barrier_arrival(decoder, *drops != 0);
  if (decoder.take_one_of({"test_wait", "try_wait"})) return decode_barrier_test(decoder);
  if (decoder.take("pending_count"))
    return apply(decoder, [](MemoryBarrier state) { return static_cast<u32>(state.pending); });
  const PlaneIndex zero = decoder.constant(0);
  if (const auto initializes = decoder.take_one_of({"inval", "init"})) {  // With a count of 0, any arrival is a fault.
    emit_on_shared(decoder, 0, initialize_barrier, {*initializes != 0 ? decoder.source(1, type_of<u32>()) : zero});
    return;
  }
  PlaneIndex bytes = decoder.source(1, type_of<u32>());
  if (decoder.require_one_of({"expect_tx", "complete_tx"}) != 0)
    bytes = compute(
        decoder, [](u32 count) { return 0 - count; }, bytes);
  emit_on_shared(decoder, 0, update_barrier, {decoder.temporary(), zero, zero, bytes});
}

}  // namespace

Opcodes async_opcodes() { return {{"cp", decode_copy}, {"mbarrier", decode_mbarrier}}; }

}  // namespace cubin::emulator
