// Collectives, for which a warp's lanes wait for each other (shuffles, votes, matches, reductions), and barriers.
//
// Lanes may converge from different instructions, as from the two sides of an `if`, and those name different registers.
// So each instruction puts its operands into fixed "exchange" registers first, and fetches its results from them.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

VectorRegister& exchange(Warp& warp, unsigned index) { return *warp.registers(kFirstExchange + index); }

/// The operand is each lane's member mask.
void converge_members(Warp& warp, const Step& step, Mask lanes) {
  const VectorRegister masks = *warp.operand(step, 0);
  for_each_group(lanes, masks, [&](Mask group, Mask members) {
    if (const Mask outsiders = group & ~members; outsiders != 0)
      warp.fault(first_lane(outsiders), formatted("is not in its own member mask, {:#010x}", members));
    warp.converge(step, group, members);
  });
}

void converge_all_members(Warp& warp, const Step& step, Mask lanes) { warp.converge(step, lanes, kAllLanes); }

void converge_whole_warp(Warp& warp, const Step& step, Mask lanes) {
  if (warp.live() != kAllLanes)
    warp.fault(first_lane(lanes), formatted("needs its whole warp, but only lanes {:#010x} are running", warp.live()));
  warp.converge(step, lanes, kAllLanes);
}

void put(Decoder& decoder, unsigned index, RegisterIndex source, unsigned size = 4) {
  decoder.emit_copy(kFirstExchange + index, source, size);
}

void fetch(Decoder& decoder, const Operand& result, const Type& type, unsigned index) {
  decoder.emit_copy(decoder.destination(result, type), kFirstExchange + index, 4);
}

Step& emit_collective(Decoder& decoder, RegisterIndex members, Handler operation, u32 variant = 0) {
  const bool has_all = members == decoder.constant(kAllLanes) || members == decoder.constant(~u64{0});
  Step& step = decoder.emit(Opcode::collective, has_all ? converge_all_members : converge_members, {members});
  step.inner = operation;
  step.converges = true;
  step.immediate = variant;
  return step;
}

/// The member mask is the last operand, and the results are a word and perhaps a predicate. The operation reads the
/// first `source_count` exchange registers.
void emit_exchange(Decoder& decoder, Handler operation, u32 variant, unsigned source_count) {
  decoder.require_one_of({"sync"});
  emit_collective(decoder, decoder.source(decoder.operand_count() - 1, type_of<u32>()), operation, variant)
      .reads(kFirstExchange, 4 * source_count)
      .writes(kFirstExchange, 8);
  const std::span<const Operand> results = decoder.items(0);
  fetch(decoder, results[0], type_of<u32>(), 0);
  if (results.size() > 1) fetch(decoder, results[1], type_of<Predicate>(), 1);
}

enum class Shuffle : std::uint8_t { up, down, butterfly, index };

constexpr auto kShuffle = [](auto /*target*/, Warp& warp, const Step& step, Mask lanes) {
  VectorRegister origins;
  VectorRegister is_in_range;
  const auto find_origins = [&](const auto& source_of) CUBIN_INLINED {
    const bool goes_up = static_cast<Shuffle>(step.immediate) == Shuffle::up;
    const VectorRegister& distances = exchange(warp, 1);
    const VectorRegister& limits = exchange(warp, 2);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const u32 segment = limits[lane] >> 8 & 31;
      const auto bound = static_cast<s32>((lane & segment) | (limits[lane] & 31 & ~segment));
      const auto source = static_cast<s32>(source_of(lane, distances[lane] & 31, segment));
      const s32 margin = goes_up ? source - bound : bound - source;
      is_in_range[lane] = margin >= 0 ? kAllLanes : 0;
      origins[lane] = margin >= 0 ? static_cast<u32>(source) : lane;
    }
  };
  switch (static_cast<Shuffle>(step.immediate)) {
    case Shuffle::up: find_origins([](u32 lane, u32 distance, u32) { return lane - distance; }); break;
    case Shuffle::down: find_origins([](u32 lane, u32 distance, u32) { return lane + distance; }); break;
    case Shuffle::butterfly: find_origins([](u32 lane, u32 distance, u32) { return lane ^ distance; }); break;
    default: find_origins([](u32 lane, u32 index, u32 segment) { return (lane & segment) | (index & ~segment); });
  }
  VectorRegister fetched;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) fetched[lane] = exchange(warp, 0)[origins[lane]];
  Mask absent = 0;
  for_each_lane(lanes != kAllLanes ? lanes : 0,
                [&](unsigned lane) { absent |= (lanes & bit_of(origins[lane])) == 0 ? bit_of(lane) : 0; });
  for_each_lane(absent, [&](unsigned lane) { fetched[lane] = kUndefinedWord; });
  set_lanes(&exchange(warp, 0), lanes, [&](unsigned lane) { return fetched[lane]; });
  set_lanes(&exchange(warp, 1), lanes, [&](unsigned lane) { return is_in_range[lane]; });
  if (absent != 0 && warp.unset() != nullptr) warp.unset()->note_absent_lanes(absent, origins);
};

void decode_shuffle(Decoder& decoder) {
  decoder.require_one_of({"b32"});
  for (unsigned index = 0; index < 3; ++index) put(decoder, index, decoder.source(1 + index, type_of<u32>()));
  emit_exchange(decoder, vector_handler(kShuffle), decoder.require_one_of({"up", "down", "bfly", "idx"}), 3);
}

void give_to_all(Warp& warp, Mask lanes, unsigned index, u32 value) {
  for_each_lane(lanes, [&](unsigned lane) { exchange(warp, index)[lane] = value; });
}

void vote(Warp& warp, const Step& step, Mask lanes) {
  const Mask yes = mask_of(exchange(warp, 0)) & lanes;
  const std::array<bool, 3> outcomes{yes == lanes, yes != 0, yes == lanes || yes == 0};
  give_to_all(warp, lanes, 0,
              step.immediate < outcomes.size() ? static_cast<u32>(truth(outcomes[step.immediate])) : yes);
}

void decode_vote(Decoder& decoder) {
  decoder.require_one_of({"sync"});
  put(decoder, 0, decoder.source(1, type_of<Predicate>()));
  emit_collective(decoder, decoder.source(2, type_of<u32>()), vote,
                  decoder.require_one_of({"all", "any", "uni", "ballot"}))
      .reads(kFirstExchange)
      .writes(kFirstExchange);
  fetch(decoder, decoder.operand(0), decoder.take_type(), 0);
}

/// The immediate is 1 for match.all.
void match(Warp& warp, const Step& step, Mask lanes) {
  const std::array<VectorRegister, 2> values{exchange(warp, 0), exchange(warp, 1)};
  for_each_lane(lanes, [&](unsigned lane) {
    Mask peers = 0;
    for_each_lane(lanes, [&](unsigned other) {
      peers |= get_lane<u64>(values.data(), other) == get_lane<u64>(values.data(), lane) ? bit_of(other) : 0;
    });
    exchange(warp, 0)[lane] = step.immediate == 0 || peers == lanes ? peers : 0;
    set_lane(&exchange(warp, 1), lane, truth(peers == lanes));
  });
}

void decode_match(Decoder& decoder) {
  const Type type = decoder.take_type();
  put(decoder, 1, decoder.constant(0));
  put(decoder, 0, decoder.source(1, type), std::min(type.size, 8U));
  emit_exchange(decoder, match, decoder.require_one_of({"any", "all"}), 2);
}

/// The immediate is twice the operation's position, plus 1 if it is signed.
void reduce(Warp& warp, const Step& step, Mask lanes) {
  const u32 bias = step.immediate % 2 << 31;  // Makes signed values compare as unsigned ones.
  u32 total = exchange(warp, 0)[first_lane(lanes)];
  for_each_lane(lanes & (lanes - 1), [&](unsigned lane) {
    const u32 value = exchange(warp, 0)[lane];
    const bool is_less = (value ^ bias) < (total ^ bias);
    total = std::array{total + value, is_less ? value : total, is_less ? total : value,
                       total & value, total | value,           total ^ value}
                .at(step.immediate / 2);
  });
  give_to_all(warp, lanes, 0, total);
}

/// The immediate is the flags of an Extremum.
void reduce_floats(Warp& warp, const Step& step, Mask lanes) {
  VectorRegister* const values = &exchange(warp, 0);
  auto best = get_lane<float>(values, first_lane(lanes));
  for_each_lane(lanes,
                [&](unsigned lane) { best = Extremum::of(best, get_lane<float>(values, lane), step.immediate); });
  for_each_lane(lanes, [&](unsigned lane) { set_lane(values, lane, best); });
}

void decode_reduce(Decoder& decoder) {
  if (decoder.take("f32")) {
    const u32 direction = decoder.require_one_of({"min", "max"}) == 1 ? Extremum::kMax : 0U;
    put(decoder, 0, decoder.source(1, type_of<float>()));
    return emit_exchange(decoder, reduce_floats, direction | Extremum::take_flags(decoder), 1);
  }
  const unsigned operation = decoder.require_one_of({"add", "min", "max", "and", "or", "xor"});
  const bool is_signed = decoder.require_one_of({"s32", "u32", "b32"}) == 0;
  put(decoder, 0, decoder.source(1, type_of<u32>()));
  emit_exchange(decoder, reduce, 2 * operation + (is_signed ? 1 : 0), 1);
}

void elect(Warp& warp, const Step& /*step*/, Mask lanes) {
  give_to_all(warp, lanes, 0, first_lane(lanes));
  for_each_lane(lanes, [&](unsigned lane) { set_lane(&exchange(warp, 1), lane, truth(lane == first_lane(lanes))); });
}

void decode_active_mask(Decoder& decoder) {
  const auto read_mask = [](Warp& warp, const Step& step, Mask lanes) {
    for_each_lane(lanes, [&](unsigned lane) { set_lane(warp.operand(step, 0), lane, lanes); });
  };
  const RegisterIndex result = decoder.destination(0, decoder.take_type());
  decoder.emit(Opcode::special, read_mask, {result}).writes(result);
}

enum BarrierFlags : u32 { kWaits = 1, kHasCount = 2, kVotes = 4 };

/// The exchange registers hold the barrier's number, its count of threads, and the vote.
void arrive_at_barrier(Warp& warp, const Step& step, Mask lanes) {
  const unsigned leader = first_lane(lanes);
  Arrival arrival{exchange(warp, 0)[leader], std::nullopt, (step.immediate & kWaits) != 0};
  if (arrival.barrier >= kBarriers)
    warp.fault(leader, formatted("used barrier {}, but there are only 16", arrival.barrier));
  if ((step.immediate & kHasCount) != 0) arrival.threads = exchange(warp, 1)[leader];
  if (arrival.threads.value_or(0) % kWarpSize != 0)
    warp.fault(leader, formatted("gave a barrier {} threads, which is not a multiple of 32", *arrival.threads));
  if ((step.immediate & kVotes) != 0) {
    arrival.true_votes = static_cast<u32>(std::popcount(mask_of(exchange(warp, 2)) & lanes));
    arrival.votes = static_cast<u32>(std::popcount(lanes));
  }
  warp.block().arrive(warp, arrival);
}

/// For a barrier whose number is the operand, a constant. That saves the step which would put it in its exchange
/// register.
void converge_at_numbered_barrier(Warp& warp, const Step& step, Mask lanes) {
  exchange(warp, 0)[first_lane(lanes)] = warp.operand(step, 0)->front();
  warp.converge(step, lanes, kAllLanes);
}

void emit_vote_result(Decoder& decoder) {
  const unsigned operation = decoder.require_one_of({"popc", "and", "or"});
  const Type type = decoder.take_type();
  if (operation == 0) return fetch(decoder, decoder.operand(0), type, 0);
  if (operation == 1)
    return apply(decoder, {kFirstExchange, kFirstExchange + 1}, [](u32 yes, u32 all) { return truth(yes == all); });
  apply(decoder, {kFirstExchange}, [](u32 yes) { return truth(yes != 0); });
}

void arrive_at_cluster(Warp& warp, const Step& step, Mask /*lanes*/) {
  warp.block().cluster().barrier.arrive(warp, step.access.releases);
}

void wait_for_cluster(Warp& warp, const Step& /*step*/, Mask /*lanes*/) { warp.block().cluster().barrier.wait(warp); }

void decode_cluster_barrier(Decoder& decoder) {
  const bool waits = decoder.require_one_of({"arrive", "wait"}) != 0;
  Step& step = emit_collective(decoder, decoder.constant(kAllLanes), waits ? wait_for_cluster : arrive_at_cluster);
  step.opcode = Opcode::barrier;
  step.is_aligned = decoder.take("aligned");
  step.access.releases = !waits && !decoder.take("relaxed");
  decoder.take(waits ? "acquire" : "release");
}

/// bar and barrier. The warp's lanes first wait for each other, and then the warp arrives as one.
void decode_barrier(Decoder& decoder) {
  if (decoder.take("warp")) {
    decoder.require_one_of({"sync"});
    emit_collective(decoder, decoder.source(0, type_of<u32>()), [](Warp&, const Step&, Mask) {}).opcode =
        Opcode::sync_warp;
    return;
  }
  if (decoder.take("cluster")) return decode_cluster_barrier(decoder);
  decoder.take("cta");
  const bool is_aligned = decoder.take("aligned") || decoder.opcode() == "bar";
  const unsigned kind = decoder.require_one_of({"arrive", "sync", "red"});
  const bool votes = kind == 2;
  const std::size_t first = votes ? 1 : 0;
  const bool has_count = decoder.operand_count() == (votes ? 4 : 2);
  const RegisterIndex number = decoder.source(first, type_of<u32>());
  const bool is_numbered = decoder.operand(first).kind == Operand::Kind::constant;
  if (!is_numbered) put(decoder, 0, number);
  if (has_count) put(decoder, 1, decoder.source(first + 1, type_of<u32>()));
  if (votes) put(decoder, 2, decoder.source(decoder.operand_count() - 1, type_of<Predicate>()));
  const u32 flags = (kind != 0 ? kWaits : 0U) | (has_count ? kHasCount : 0U) | (votes ? kVotes : 0U);
  Step& step = emit_collective(decoder, decoder.constant(kAllLanes), arrive_at_barrier, flags);
  step.opcode = Opcode::barrier;
  step.is_aligned = is_aligned;
  if (is_numbered) {
    step.run = converge_at_numbered_barrier;
    step.operands = {number};
  }
  if (!votes) return;
  step.reads(kFirstExchange + 2).writes(kFirstExchange, 8);
  emit_vote_result(decoder);
}

}  // namespace

Step& emit_warp_wide(Decoder& decoder, Opcode opcode, Handler operation, std::vector<RegisterIndex> operands,
                     const Access& access, const AddressOperand& address) {
  decoder.require_one_of({"sync"});
  decoder.take("aligned");
  Step& step = decoder.emit(opcode, converge_whole_warp, std::move(operands), access, address);
  step.inner = operation;
  step.converges = true;
  return step;
}

Instructions collective_instructions() {
  return {{"shfl", decode_shuffle, Spread::none},
          {"vote", decode_vote, Spread::none},
          {"match", decode_match},
          {"redux", decode_reduce},
          {"elect", [](Decoder& decoder) { emit_exchange(decoder, elect, 0, 0); }},
          {"activemask", decode_active_mask},
          {"bar barrier", decode_barrier}};
}

}  // namespace cubin::emulator
