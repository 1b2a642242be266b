// mbarrier: a barrier in shared memory that counts arrivals and the bytes of bulk copies, one phase after another.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// The eight bytes of an mbarrier, which PTX leaves opaque.
struct Mbarrier {
  s64 pending : 21;
  s64 expected : 21;
  s64 transactions : 21;
  u64 phase : 1;
};

constexpr Access kBarrierAccess{.space = Space::shared,
                                .size = sizeof(Mbarrier),
                                .is_strong = true,
                                .purpose = Purpose::mbarrier,
                                .spans_cluster = true};

/// Faults unless the count fits its field.
s64 checked_count(Warp& warp, unsigned lane, s64 count, std::string_view what) {
  constexpr s64 kMaxCount = (1 << 20) - 1;
  if (std::abs(count) > kMaxCount)
    warp.fault(lane, formatted("gave an mbarrier {} {}, but it can count only {}", std::abs(count), what, kMaxCount));
  return count;
}

/// Keeps the two sides of a phase's count of bytes, for messages. `barrier` is as the lane has changed it.
void count_bytes(Warp& warp, const Part& part, unsigned lane, const Mbarrier& barrier, s64 change) {
  Block& owner = warp.block().cluster().blocks()[part.rank];
  const u32 offset = part.offsets[lane];
  if (barrier.pending == 0 && barrier.transactions == 0) return owner.incoming().start_phase(offset);
  if (!owner.incoming().count(offset, change, barrier.pending == 0, warp.current_step())) return;
  throw Error(ErrorKind::fault, warp.describe(lane, "left an mbarrier with more bytes than its expect_tx counts") +
                                    owner.incoming().describe(offset, owner.info()));
}

/// Calls `change(barrier, lane)` for each lane's barrier, and moves that to its next phase if it is complete.
/// `ordering` is that of the lanes' arrival, or null if they do not arrive themselves.
template <typename Change>
void change_barriers(Warp& warp, Mask lanes, const Addresses& addresses, const Access* ordering, const Change& change) {
  for_each_group(lanes, addresses.words[0], [&](Mask group, u32 address) {
    Mask arrived = 0;
    const auto notify = [&](MbarrierEvent event) {
      if (ordering != nullptr || event != MbarrierEvent::arrive)
        warp.block().notify(&Observer::on_mbarrier, event, warp.actor(arrived), address,
                            ordering ? *ordering : Access());
    };
    update_lanes(warp, kBarrierAccess, addresses, group, [&](const Part& part, unsigned lane) {
      if (warp.unset() != nullptr && part.storage->unset()[part.offsets[lane]] != 0)
        warp.fault(lane, "arrived at an mbarrier before it was initialised");
      Mbarrier barrier{};
      std::memcpy(&barrier, part.values + part.offsets[lane], sizeof barrier);
      const s64 awaited = barrier.transactions;
      change(barrier, lane);
      if (barrier.pending < 0)
        warp.fault(lane,
                   "arrived at an mbarrier more often than it expects, or before it was initialised; check its count, "
                   "and that a wait keeps this arrival out of the phase before");
      count_bytes(warp, part, lane, barrier, barrier.transactions - awaited);
      arrived |= bit_of(lane);
      if (barrier.pending == 0 && barrier.transactions == 0) {
        barrier.pending = barrier.expected;
        barrier.phase ^= 1;
        warp.block().cluster().blocks()[part.rank].mbarrier_waits().complete_phase(part.offsets[lane]);
        notify(MbarrierEvent::arrive);
        notify(MbarrierEvent::complete);
        arrived = 0;
      }
      std::memcpy(part.values + part.offsets[lane], &barrier, sizeof barrier);
      return false;  // A loop that arrives and then waits is still polling.
    });
    if (arrived != 0) notify(MbarrierEvent::arrive);
  });
}

/// init and inval. The operand is the count.
void initialize_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = barrier_addresses(warp, step, lanes);
  Payload payload;
  for_each_lane(lanes, [&](unsigned lane) {
    const s64 count = checked_count(warp, lane, (*warp.operand(step, 0))[lane], "arrivals");
    const Mbarrier barrier{count, count, 0, 0};
    std::memcpy(&payload.values[lane * sizeof barrier], &barrier, sizeof barrier);
  });
  // Only init must be ordered with the barrier's uses. cuda::pipeline invalidates after a mere vote of its lanes.
  const bool invalidates = (*warp.operand(step, 0))[first_lane(lanes)] == 0;
  write_lanes(warp, invalidates ? kBarrierAccess : Access{Space::shared, sizeof(Mbarrier)}, addresses, lanes, payload);
  for_each_group(lanes, addresses.words[0], [&](Mask group, u32 address) {
    const u32 offset = warp.block().info().shared_offset(address);
    warp.block().incoming().start_phase(offset);
    warp.block().mbarrier_waits().initialize(offset);
    warp.block().notify(&Observer::on_mbarrier, MbarrierEvent::initialize, warp.actor(group), address, step.access);
  });
}

/// The operands are the result, then the changes to the pending, expected and transaction counts.
template <bool kMayComplete>
void update_barrier(Warp& warp, const Step& step, Mask lanes) {
  const auto update = [&](Mbarrier& barrier, unsigned lane) {
    const Mbarrier before = barrier;
    const auto bytes = static_cast<s32>((*warp.operand(step, 3))[lane]);
    barrier.pending -= checked_count(warp, lane, (*warp.operand(step, 1))[lane], "arrivals");
    barrier.expected -= (*warp.operand(step, 2))[lane];
    barrier.transactions = checked_count(warp, lane, before.transactions + s64{bytes}, "bytes");
    if (!kMayComplete && barrier.pending == 0 && barrier.transactions == 0)
      warp.fault(lane, "completed the phase of an mbarrier with an arrival that is .noComplete");
    set_lane(warp.operand(step, 0), lane, before);
  };
  change_barriers(warp, lanes, barrier_addresses(warp, step, lanes), &step.access, update);
}

/// The operands are the result and the parity of the phase that is waited for.
void test_barrier(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = barrier_addresses(warp, step, lanes);
  Payload payload;
  read_lanes(warp, kBarrierAccess, addresses, lanes, payload);
  if (payload.unset_lanes != 0)
    warp.fault(first_lane(payload.unset_lanes), "waited at an mbarrier before it was initialised");
  for_each_group(warp.block().is_observed() ? 0 : lanes, addresses.words[0], [&](Mask /*group*/, u32 address) {
    warp.block().incoming().hand_over(warp.block().info().shared_offset(address));
  });
  Mask passed = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    Mbarrier barrier{};
    std::memcpy(&barrier, &payload.values[lane * sizeof barrier], sizeof barrier);
    const bool passes = barrier.phase != ((*warp.operand(step, 1))[lane] & 1);
    set_lane(warp.operand(step, 0), lane, truth(passes));
    passed |= passes ? bit_of(lane) : 0;
  });
  if (step.access.purpose == Purpose::reduction) return;  // The thread would go on even if the test had failed.
  Block& block = warp.block();
  for_each_group(lanes, addresses.words[0], [&](Mask group, u32 address) {
    const bool has_passed = (group & passed) != 0;
    block.mbarrier_waits().note_test(block.info().shared_offset(address), warp.actor(group), has_passed);
    if (has_passed)
      block.notify(&Observer::on_mbarrier, MbarrierEvent::pass, warp.actor(group & passed), address, step.access);
  });
}

/// The first operand is the result, which has `result_size` bytes.
void emit_on_barrier(Decoder& decoder, std::size_t address_index, Handler handler,
                     const std::vector<RegisterIndex>& operands, unsigned result_size, const Access& ordering) {
  Space space = Space::shared;  // The lower half of a generic address is the shared one.
  Step& step = decoder.emit(Opcode::mbarrier, handler, operands, ordering, decoder.address(address_index, space));
  step.writes(operands.front(), result_size)
      .sources.assign(operands.begin() + (result_size != 0 ? 1 : 0), operands.end());
}

void decode_barrier_test(Decoder& decoder, const Access& ordering) {
  const bool has_parity = decoder.take("parity");
  RegisterIndex parity = decoder.source(2, has_parity ? type_of<u32>() : type_of<u64>());
  if (!has_parity) parity = compute(decoder, {parity}, [](Mbarrier state) { return static_cast<u32>(state.phase); });
  if (decoder.operand_count() > 3) decoder.operand(3);  // How long it may suspend the thread.
  emit_on_barrier(decoder, 1, test_barrier, {decoder.destination(0, type_of<Predicate>()), parity}, 4, ordering);
}

void decode_barrier_arrival(Decoder& decoder, bool drops, const Access& ordering) {
  const Handler update = decoder.take("noComplete") ? update_barrier<false> : update_barrier<true>;
  const RegisterIndex zero = decoder.constant(0);
  const bool expects_bytes = decoder.take("expect_tx");
  const RegisterIndex given = decoder.operand_count() > 2 ? decoder.source(2, type_of<u32>()) : decoder.constant(1);
  const RegisterIndex count = expects_bytes ? decoder.constant(1) : given;
  emit_on_barrier(decoder, 1, update,
                  {decoder.destination(0, type_of<u64>()), count, drops ? count : zero, expects_bytes ? given : zero},
                  8, ordering);
}

void decode_mbarrier(Decoder& decoder) {
  Access ordering;  // Unless it is relaxed, an arrival releases and a test acquires.
  ordering.acquires = ordering.releases = !decoder.has("relaxed");
  const Access given = take_access(decoder);
  ordering.space = given.space;
  // Only arrivals and counts of bytes can go to another block.
  const bool is_local = std::ranges::any_of(std::array{"init", "inval", "test_wait", "try_wait"},
                                            [&](const char* name) { return decoder.has(name); });
  ordering.spans_cluster = !is_local && (given.spans_cluster || given.space == Space::generic);
  decoder.require_one_of({"b64"});
  if (const auto drops = decoder.take_one_of({"arrive", "arrive_drop"}))
    return decode_barrier_arrival(decoder, *drops != 0, ordering);
  if (decoder.take_one_of({"test_wait", "try_wait"})) return decode_barrier_test(decoder, ordering);
  if (decoder.take("pending_count"))
    return apply(decoder, [](Mbarrier state) { return static_cast<u32>(state.pending); });
  const RegisterIndex zero = decoder.constant(0);
  if (const auto initializes = decoder.take_one_of({"inval", "init"})) {  // With a count of 0, any arrival is a fault.
    const RegisterIndex count = *initializes != 0 ? decoder.source(1, type_of<u32>()) : zero;
    return emit_on_barrier(decoder, 0, initialize_barrier, {count}, 0, {.space = given.space});
  }
  RegisterIndex bytes = decoder.source(1, type_of<u32>());
  if (decoder.require_one_of({"expect_tx", "complete_tx"}) != 0)
    bytes = compute(decoder, {bytes}, [](u32 count) { return 0 - count; });
  emit_on_barrier(decoder, 0, update_barrier<true>, {decoder.temporary(), zero, zero, bytes}, 8,
                  {.space = given.space, .spans_cluster = ordering.spans_cluster});
}

}  // namespace

Addresses barrier_addresses(Warp& warp, const Step& step, Mask lanes) {
  Addresses addresses = addresses_of(warp, step);
  const BlockInfo& block = warp.block().info();
  if (block.cluster_blocks == 1 || step.access.spans_cluster) return addresses;
  for_each_lane(lanes, [&](unsigned lane) {
    u32& address = addresses.words[0][lane];
    if (rank_in(address) == 0 && step.access.space == Space::shared) address += block.window();
    if (rank_in(address) == block.rank) return;
    warp.fault(lane,
               formatted("used an mbarrier of the block of rank {}, but this instruction reaches only its own block",
                         rank_in(address)));
  });
  return addresses;
}

void complete_at_mbarrier(Warp& warp, Mask lanes, const Addresses& addresses, u32 arrivals, u32 bytes, bool releases) {
  static constexpr Access kReleasing{.releases = true};
  change_barriers(warp, lanes, addresses, releases ? &kReleasing : nullptr, [&](Mbarrier& barrier, unsigned lane) {
    barrier.pending -= arrivals;
    barrier.transactions = checked_count(warp, lane, barrier.transactions - s64{bytes}, "bytes");
  });
}

Instructions mbarrier_instructions() { return {{"mbarrier", decode_mbarrier}}; }

}  // namespace cubin::emulator
