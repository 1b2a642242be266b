// cp.async and mbarrier. A copy poisons its destination when it is issued, and stays in the cluster's queue until a
// wait covers it. So a kernel that reads too early, or still needs the old contents, fails here, though it may be lucky
// on a GPU.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// The eight bytes of an mbarrier, which PTX leaves opaque.
struct Mbarrier {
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

constexpr Access kBarrierAccess{Space::shared, sizeof(Mbarrier), true, true};

u32 operand_of(Warp& warp, const Step& step, std::size_t index, unsigned lane) {
  return (*warp.operand(step, index))[lane];
}

/// Returns the barrier as it was before.
template <typename Change>
Mbarrier change_barrier(Warp& warp, unsigned lane, u64 address, const Change& change) {
  Addresses addresses;
  addresses[lane] = address;
  std::uint8_t* const place = locate_for_atomic(warp, kBarrierAccess, addresses, bit_of(lane))[lane];
  Mbarrier barrier{};
  std::memcpy(&barrier, place, sizeof barrier);
  const Mbarrier before = barrier;
  change(barrier);
  if (barrier.pending < 0)
    warp.fault(lane, "arrived at an mbarrier more often than it expects, or before it was initialised");
  barrier.advance_if_complete();
  std::memcpy(place, &barrier, sizeof barrier);
  return before;
}

/// Takes the lanes' copies out of the queue, except those in each lane's `kept` latest groups. nullopt takes them all,
/// even those that are not committed.
std::list<PendingCopy> take_copies(Warp& warp, Mask lanes, std::optional<u32> kept) {
  std::list<PendingCopy> taken;
  std::list<PendingCopy>& queue = warp.block().cluster().async_queue;
  for (auto copy = queue.begin(); copy != queue.end();) {
    Mask due = 0;
    for_each_lane(copy->warp == &warp ? copy->lanes & lanes : 0, [&](unsigned lane) {
      if (!kept || copy->groups[lane] + *kept < warp.committed_groups[lane]) due |= bit_of(lane);
    });
    if (due == copy->lanes) {
      taken.splice(taken.end(), queue, copy++);
    } else {
      if (due != 0) taken.emplace_back(*copy).lanes = due;
      (copy++)->lanes &= ~due;
    }
  }
  for (const PendingCopy& copy : taken) warp.block().notify(&Observer::on_async_completion, copy);
  return taken;
}

void write_copies(Warp& warp, unsigned lane, const std::list<PendingCopy>& copies) {
  for (const PendingCopy& copy : copies) {
    const auto size = static_cast<std::uint8_t>(copy.sizes[lane]);
    if ((copy.lanes & bit_of(lane)) != 0)
      write_one(warp, lane, {Space::shared, size}, copy.destinations[lane], &copy.bytes[lane * size]);
  }
}

/// The operands are the source's address and the number of bytes to read from it. The other bytes become zero.
void start_copy(Warp& warp, const Step& step, Mask lanes) {
  const std::uint8_t size = step.access.size;
  PendingCopy copy{{warp.actor(lanes), addresses_of(warp, step), {}}, &warp, warp.committed_groups, {}};
  copy.sizes.fill(size);
  for_each_lane(lanes, [&](unsigned lane) {
    const auto source = get_lane<u64>(warp.operand(step, 0), lane);
    const u32 taken = operand_of(warp, step, 1, lane);
    if (taken > size) warp.fault(lane, formatted("asked for {} bytes in a copy of {}", taken, size));
    std::uint8_t* const bytes = &copy.bytes[lane * size];
    poison({bytes, size});
    write_one(warp, lane, step.access, copy.destinations[lane], bytes);
    if (taken == size) {
      std::memcpy(bytes, read_one(warp, lane, {Space::global, size}, source), size);
      return;
    }
    if (taken != 0 && source % size != 0)
      warp.fault(lane, formatted("used address {:#x}, which is misaligned: it must be a multiple of {}", source, size));
    for (u32 byte = 0; byte < size; ++byte)
      bytes[byte] = byte < taken ? *read_one(warp, lane, {Space::global, 1}, source + byte) : 0;
  });
  warp.block().notify(&Observer::on_async_issue, warp.block().cluster().async_queue.emplace_back(copy));
}

void commit_copies(Warp& warp, const Step& /*step*/, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { ++warp.committed_groups[lane]; });
}

void wait_for_copies(Warp& warp, const Step& step, Mask lanes) {
  const std::list<PendingCopy> copies = take_copies(warp, lanes, step.immediate);
  for_each_lane(lanes, [&](unsigned lane) { write_copies(warp, lane, copies); });
}

/// cp.async.mbarrier.arrive. The immediate is 1 if this is one of the barrier's expected arrivals (.noinc).
void arrive_after_copies(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step);
  const std::list<PendingCopy> copies = take_copies(warp, lanes, std::nullopt);
  for_each_lane(lanes, [&](unsigned lane) {
    write_copies(warp, lane, copies);
    change_barrier(warp, lane, addresses[lane], [&](Mbarrier& barrier) { barrier.pending -= step.immediate; });
  });
}

/// cp.async.bulk, from global to shared memory. It completes as soon as it is issued, so it needs no place in the
/// queue. The operands are the source, the size and the barrier's address.
void copy_in_bulk(Warp& warp, const Step& step, Mask lanes) {
  constexpr std::uint8_t kPiece = 16;
  const AsyncEvent copy{warp.actor(lanes), addresses_of(warp, step), *warp.operand(step, 1)};
  warp.block().notify(&Observer::on_async_issue, copy);
  warp.block().notify(&Observer::on_async_completion, copy);
  for_each_lane(lanes, [&](unsigned lane) {
    const auto source = get_lane<u64>(warp.operand(step, 0), lane);
    const u32 size = copy.sizes[lane];
    if (size % kPiece != 0)
      warp.fault(lane, formatted("asked for a bulk copy of {} bytes, which is not a multiple of 16", size));
    for (u32 done = 0; done < size; done += kPiece) {
      write_one(warp, lane, {Space::shared, kPiece}, copy.destinations[lane] + done,
                read_one(warp, lane, {Space::global, kPiece}, source + done));
    }
    change_barrier(warp, lane, operand_of(warp, step, 2, lane),
                   [&](Mbarrier& barrier) { barrier.transactions -= size; });
  });
}

/// Computes an address into a register, for instructions that have more than the one in Step::address.
RegisterIndex computed_address(Decoder& decoder, std::size_t index) {
  Space space = Space::global;
  const AddressOperand address = decoder.address(index, space);
  const RegisterIndex offset = decoder.constant(address.offset);
  if (address.is_wide) return compute(decoder, {address.base, offset}, [](u64 base, u64 by) { return base + by; });
  return compute(decoder, {address.base, offset}, [](u32 base, u32 by) { return u64{base + by}; });
}

Step& emit_on_shared(Decoder& decoder, std::size_t address_index, Handler handler,
                     std::vector<RegisterIndex> operands) {
  Space space = Space::shared;  // The lower half of a generic address is the shared one.
  const Opcode opcode = decoder.opcode() == "cp" ? Opcode::async : Opcode::mbarrier;
  return decoder.emit(opcode, handler, std::move(operands), {}, decoder.address(address_index, space));
}

void decode_plain_copy(Decoder& decoder) {
  const bool has_policy = decoder.take("L2::cache_hint");
  if (has_policy) decoder.operand(decoder.operand_count() - 1);
  take_cache_hints(decoder, 0);
  const u64 size = decoder.immediate(2);
  if (size != 4 && size != 8 && size != 16) decoder.malformed("it copies 4, 8 or 16 bytes");
  RegisterIndex taken = decoder.constant(size);
  if (decoder.operand_count() > (has_policy ? 4 : 3)) {
    const ptx::Variable* const given = decoder.find_register(decoder.operand(3));
    const bool is_predicate = given != nullptr && given->type.kind == Type::Kind::predicate;
    const RegisterIndex limit = decoder.source(3, is_predicate ? type_of<Predicate>() : type_of<u32>());
    taken =
        is_predicate ? compute(decoder, {taken, limit}, [](u32 all, u32 ignores) { return all & ~ignores; }) : limit;
  }
  emit_on_shared(decoder, 0, start_copy, {computed_address(decoder, 1), taken}).access = {
      Space::shared, static_cast<std::uint8_t>(size)};
}

void decode_copy(Decoder& decoder) {
  decoder.require_one_of({"async"});
  if (const std::optional<unsigned> grouping = decoder.take_one_of({"commit_group", "wait_group", "wait_all"})) {
    if (*grouping != 1) decoder.emit(Opcode::async, commit_copies);
    if (*grouping != 0)
      decoder.emit(Opcode::async, wait_for_copies).immediate =
          *grouping == 1 ? static_cast<u32>(decoder.immediate(0)) : 0;
    return;
  }
  if (decoder.take("mbarrier")) {
    decoder.require_one_of({"arrive"});
    decoder.require_one_of({"b64"});
    take_access(decoder);
    emit_on_shared(decoder, 0, arrive_after_copies, {}).immediate = decoder.take("noinc") ? 1 : 0;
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
  const Addresses addresses = addresses_of(warp, step);
  for_each_lane(lanes, [&](unsigned lane) {
    const u32 count = operand_of(warp, step, 0, lane);
    const Mbarrier barrier{count, count, 0, 0};
    write_one(warp, lane, {Space::shared, sizeof barrier}, addresses[lane], &barrier);
  });
}

/// The operands are the result, then the changes to the pending, expected and transaction counts.
void update_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step);
  for_each_lane(lanes, [&](unsigned lane) {
    set_lane(warp.operand(step, 0), lane, change_barrier(warp, lane, addresses[lane], [&](Mbarrier& barrier) {
               barrier.pending -= operand_of(warp, step, 1, lane);
               barrier.expected -= operand_of(warp, step, 2, lane);
               barrier.transactions += static_cast<s32>(operand_of(warp, step, 3, lane));
             }));
  });
}

/// The operands are the result and the parity of the phase that is waited for.
void test_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Pointers pointers = locate_for_reading(warp, kBarrierAccess, addresses_of(warp, step), lanes);
  for_each_lane(lanes, [&](unsigned lane) {
    Mbarrier barrier{};
    std::memcpy(&barrier, pointers[lane], sizeof barrier);
    set_lane(warp.operand(step, 0), lane, truth(barrier.phase != (operand_of(warp, step, 1, lane) & 1)));
  });
}

void decode_barrier_test(Decoder& decoder) {
  const bool has_parity = decoder.take("parity");
  RegisterIndex parity = decoder.source(2, has_parity ? type_of<u32>() : type_of<u64>());
  if (!has_parity) parity = compute(decoder, {parity}, [](Mbarrier state) { return static_cast<u32>(state.phase); });
  if (decoder.operand_count() > 3) decoder.operand(3);  // How long it may suspend the thread.
  emit_on_shared(decoder, 1, test_barrier, {decoder.destination(0, type_of<Predicate>()), parity});
}

void decode_barrier_arrival(Decoder& decoder, bool drops) {
  decoder.take("noComplete");
  const RegisterIndex zero = decoder.constant(0);
  const bool expects_bytes = decoder.take("expect_tx");
  const RegisterIndex given = decoder.operand_count() > 2 ? decoder.source(2, type_of<u32>()) : decoder.constant(1);
  const RegisterIndex count = expects_bytes ? decoder.constant(1) : given;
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
    return apply(decoder, [](Mbarrier state) { return static_cast<u32>(state.pending); });
  const RegisterIndex zero = decoder.constant(0);
  if (const auto initializes = decoder.take_one_of({"inval", "init"})) {  // With a count of 0, any arrival is a fault.
    emit_on_shared(decoder, 0, initialize_barrier, {*initializes != 0 ? decoder.source(1, type_of<u32>()) : zero});
    return;
  }
  RegisterIndex bytes = decoder.source(1, type_of<u32>());
  if (decoder.require_one_of({"expect_tx", "complete_tx"}) != 0)
    bytes = compute(decoder, {bytes}, [](u32 count) { return 0 - count; });
  emit_on_shared(decoder, 0, update_barrier, {decoder.temporary(), zero, zero, bytes});
}

}  // namespace

Instructions async_instructions() { return {{"cp", decode_copy}, {"mbarrier", decode_mbarrier}}; }

}  // namespace cubin::emulator
