// cp.async, and the groups in which all asynchronous work is waited for.
//
// With a race detector, a copy is made as soon as it is issued, and the detector finds any access that comes before the
// wait. Without one, cp.async poisons its destination at once and writes it only at the wait. So a kernel that reads
// too early, or still needs the old contents, fails either way, though it may be lucky on a GPU.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// Reads `taken` bytes for each lane, and makes the rest of its `size` zero.
void read_source(Warp& warp, Mask lanes, const Addresses& sources, std::uint8_t size, const VectorRegister& taken,
                 const AsyncCopy& copy, Payload& payload) {
  const Mask whole = lanes & lanes_equal_to(taken, size);
  read_lanes(warp, {Space::global, size}, sources, whole, payload, &copy);
  for_each_lane(lanes & ~whole, [&](unsigned lane) {
    const u64 source = sources[lane];
    if (taken[lane] > size) warp.fault(lane, formatted("asked for {} bytes in a copy of {}", taken[lane], size));
    if (taken[lane] != 0 && source % size != 0)
      warp.fault(lane, formatted("used address {:#x}, which is misaligned: it must be a multiple of {}", source, size));
    std::fill_n(&payload.values[lane * size], size, 0);
    for (u32 byte = 0; byte < taken[lane]; ++byte) {
      Payload one;
      read_lanes(warp, {Space::global, 1}, Addresses::all(source + byte), bit_of(lane), one, &copy);
      payload.values[lane * size + byte] = one.values[lane];
      if (one.unset_lanes != 0) payload.add_unset(lane, lane * size + byte, {&one.unset[lane], 1}, one.sources[lane]);
    }
  });
}

void complete_copies(Warp& warp, Mask lanes, const AsyncCopy& last) {
  warp.copies(last.engine).take(lanes, last.number, [&](const CopyQueue::Pending& copy, Mask due) {
    write_lanes(warp, {Space::shared, copy.size}, copy.destinations, due, copy.payload);
  });
  warp.block().notify(&Observer::on_copies_complete, warp.actor(lanes), last);
}

/// The operands are the source's address and the number of bytes to read from it.
void start_copy(Warp& warp, const Step& step, Mask lanes) {
  if (warp.copies(Engine::cp_async).is_full()) complete_copies(warp, kAllLanes, {warp.block().copies_issued()});
  const AsyncCopy copy{warp.block().number_copy()};
  const std::uint8_t size = step.access.size;
  const Addresses destinations = addresses_of(warp, step);
  Payload payload;
  read_source(warp, lanes, {warp.operand(step, 0)[0], warp.operand(step, 0)[1]}, size, *warp.operand(step, 1), copy,
              payload);
  if (!warp.block().is_observed()) {
    warp.copies(Engine::cp_async).add({copy.number, lanes, size, destinations, payload});
    warp.block().poisoner().fill({payload.values.data(), std::size_t{kWarpSize} * size});
  }
  write_lanes(warp, step.access, destinations, lanes, payload, &copy);
}

void commit_copies(Warp& warp, const Step& /*step*/, Mask lanes) {
  commit_group(warp, lanes, Engine::cp_async, warp.block().copies_issued());
}

void wait_for_copies(Warp& warp, const Step& step, Mask lanes) {
  wait_for_groups(warp, lanes, Engine::cp_async, step.immediate);
}

/// cp.async.mbarrier.arrive. The immediate is 1 if this is one of the barrier's expected arrivals (.noinc).
void arrive_after_copies(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = barrier_addresses(warp, step, lanes);
  for_each_group(lanes, addresses.words[0], [&](Mask group, u32 mbarrier) {
    complete_copies(warp, group, {warp.block().copies_issued(), Engine::cp_async, mbarrier});
  });
  complete_at_mbarrier(warp, lanes, addresses, step.immediate, 0);
}

Step& emit_async(Decoder& decoder, Handler handler, std::vector<RegisterIndex> operands, std::uint8_t size = 0) {
  Space space = Space::shared;  // The lower half of a generic address is the shared one.
  return decoder.emit(Opcode::async, handler, std::move(operands), {Space::shared, size}, decoder.address(0, space));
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
  emit_async(decoder, start_copy, {computed_address(decoder, decoder.operand(1)), taken},
             static_cast<std::uint8_t>(size))
      .reads(taken);
}

void decode_copy(Decoder& decoder) {
  decoder.require_one_of({"async"});
  if (decoder.take("bulk")) return decode_bulk(decoder);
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
    emit_async(decoder, arrive_after_copies, {}).immediate = decoder.take("noinc") ? 1 : 0;
    return;
  }
  if (decoder.require_one_of({"global", "shared", "shared::cta", "shared::cluster"}) == 0) decoder.lacks();
  decoder.require_one_of({"global"});
  decode_plain_copy(decoder);
}

}  // namespace

RegisterIndex computed_address(Decoder& decoder, const Operand& given) {
  Space space = Space::global;
  const AddressOperand address = decoder.address(given, space);
  const RegisterIndex offset = decoder.constant(address.offset);
  if (address.is_wide) return compute(decoder, {address.base, offset}, [](u64 base, u64 by) { return base + by; });
  return compute(decoder, {address.base, offset}, [](u32 base, u32 by) { return u64{base + by}; });
}

void commit_group(Warp& warp, Mask lanes, Engine engine, u32 last_copy) {
  warp.copies(engine).commit(lanes, last_copy);
}

void wait_for_groups(Warp& warp, Mask lanes, Engine engine, u32 kept) {
  warp.copies(engine).wait(lanes, kept, [&](Mask due, u32 last) { complete_copies(warp, due, {last, engine}); });
}

Instructions async_instructions() { return {{"cp", decode_copy}}; }

}  // namespace cubin::emulator
