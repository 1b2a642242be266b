// tensormap.replace and tensormap.cp_fenceproxy, which change a tensor map on the device, and the proxy fences.
#include "emulator/instructions/instructions.hpp"
#include "emulator/tensor_map.hpp"

namespace cubin::emulator {
namespace {

struct Replacement {
  TensorMap::Field field;
  std::uint8_t axis;
};

void check_map_alignment(Warp& warp, unsigned lane, u64 address) {
  if (address % TensorMap::kAlignment == 0) return;
  warp.fault(lane, formatted("used a tensor map at address {:#x}, which is misaligned: it must be a multiple of {}",
                             address, TensorMap::kAlignment));
}

/// Stores `bits` in a word of memory, but for those that are `kept`.
void replace_bits(Warp& warp, unsigned lane, const Access& access, u64 address, u32 bits, u32 kept) {
  const Addresses addresses = Addresses::all(address);
  Payload payload;
  if (kept != 0) read_lanes(warp, access, addresses, bit_of(lane), payload);
  for (unsigned byte = 0; byte < 4; ++byte, bits >>= 8, kept >>= 8) {
    const auto kept_bits = static_cast<std::uint8_t>(kept);
    std::uint8_t& value = payload.values[4 * lane + byte];
    value = static_cast<std::uint8_t>(kept_bits != 0 ? bits | (value & kept_bits) : bits);
    if (payload.unset_lanes != 0) payload.unset[4 * lane + byte] &= kept_bits;
  }
  write_lanes(warp, access, addresses, bit_of(lane), payload);
}

/// The operand is the new value. Setting it in a map of zeros and in one of ones shows which bits it takes.
void replace_field(Warp& warp, const Step& step, Mask lanes) {
  const auto replacement = std::bit_cast<Replacement>(static_cast<std::uint16_t>(step.immediate));
  const Addresses addresses = addresses_of(warp, step);
  for_each_lane(lanes, [&](unsigned lane) {
    check_map_alignment(warp, lane, addresses[lane]);
    TensorMap zeros;
    TensorMap ones;
    ones.words.fill(~0U);
    for (TensorMap* const map : {&zeros, &ones})
      map->set(replacement.field, get_lane<u64>(warp.operand(step, 0), lane), replacement.axis);
    for (std::size_t word = 0; word < zeros.words.size(); ++word) {
      const u32 kept = zeros.words[word] ^ ones.words[word];
      if (kept != ~0U) replace_bits(warp, lane, step.access, addresses[lane] + 4 * word, zeros.words[word], kept);
    }
  });
}

/// The values of these fields are constants. Later GPUs have more of them.
u64 greatest_mode(TensorMap::Field field) {
  switch (field) {
    case TensorMap::Field::type: return static_cast<u64>(TensorMap::Type::tf32_ftz);
    case TensorMap::Field::interleave: return 2;
    case TensorMap::Field::swizzle: return 3;
    default: return 1;
  }
}

void decode_replace(Decoder& decoder) {
  using Field = TensorMap::Field;
  decoder.require_one_of({"tile"});
  decoder.require_one_of({"b1024"});
  Access access = take_access(decoder);
  access.size = 4;
  const Type type = decoder.take_type();
  const AddressOperand address = decoder.address(0, access.space);
  if (decoder.take("swizzle_atomicity")) {
    if (decoder.immediate(1) != 0) decoder.lacks();  // Pieces of 16 bytes are all that a swizzle moves here.
    return;
  }
  const auto field = static_cast<Field>(
      decoder.require_one_of({"global_address", "rank", "box_dim", "global_dim", "global_stride", "element_stride",
                              "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"}));
  const bool has_axis = field >= Field::box && field <= Field::element_stride;
  const u64 axis = has_axis ? decoder.immediate(1) : 0;
  if (axis >= TensorMap::kMaxAxes) decoder.malformed("a tensor map has axes 0 to 4");
  if (field >= Field::type && decoder.immediate(1) > greatest_mode(field)) decoder.lacks();
  RegisterIndex value = decoder.source(has_axis ? 2 : 1, type);
  if (field == Field::stride && axis == TensorMap::kMaxAxes - 1) return;  // No axis follows the last.
  if (type.size == 4) value = compute(decoder, {value}, [](u32 narrow) { return u64{narrow}; });
  decoder.emit(Opcode::async, replace_field, {value}, access, address).reads(value, 8).immediate =
      std::bit_cast<std::uint16_t>(Replacement{field, static_cast<std::uint8_t>(axis)});
}

/// The warp copies a map together, a word in each lane, and releases it. The operand is its shared address.
void copy_and_release(Warp& warp, const Step& step, Mask lanes) {
  Addresses from{warp.operand(step, 0)[0], warp.operand(step, 0)[1]};
  Addresses to = addresses_of(warp, step);
  for_each_lane(lanes, [&](unsigned lane) {
    for (Addresses* const addresses : {&from, &to}) {
      check_map_alignment(warp, lane, (*addresses)[lane]);
      addresses->set(lane, (*addresses)[lane] + 4 * u64{lane});
    }
  });
  Payload payload;
  read_lanes(warp, {Space::shared, 4}, from, lanes, payload);
  write_lanes(warp, step.access, to, lanes, payload);
  warp.note_converged(step, lanes);
  warp.block().notify(&Observer::on_proxy_fence, warp.actor(lanes), Proxy::tensor_map);
}

void require_map_size(Decoder& decoder, std::size_t index) {
  if (decoder.immediate(index) != TensorMap::kBytes) decoder.malformed("a tensor map has 128 bytes");
}

void decode_tensormap(Decoder& decoder) {
  if (decoder.require_one_of({"replace", "cp_fenceproxy"}) == 0) return decode_replace(decoder);
  decoder.require_one_of({"tensormap::generic"});
  take_access(decoder);
  require_map_size(decoder, 2);
  const RegisterIndex source = computed_address(decoder, decoder.operand(1));
  Space space = Space::global;
  emit_warp_wide(decoder, Opcode::async, copy_and_release, {source}, {Space::global, 4}, decoder.address(0, space))
      .reads(source, 8);
}

void run_proxy_fence(Warp& warp, const Step& step, Mask lanes) {
  warp.block().notify(&Observer::on_proxy_fence, warp.actor(lanes), step.access.proxy);
}

void acquire_map(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step);
  for_each_group(lanes, addresses.words[0], [&](Mask group, u32 /*low_word*/) {
    warp.block().notify(&Observer::on_tensor_map_acquire, warp.actor(group), addresses[first_lane(group)]);
  });
}

}  // namespace

TensorMap read_tensor_map(Warp& warp, unsigned lane, u64 address) {
  if (space_of(address) != Space::global) {
    warp.fault(lane,
               formatted("used a tensor map in {} memory; it must be a __grid_constant__ parameter, a constant or "
                         "in global memory",
                         space_of(address) == Space::local ? "local" : "shared"));
  }
  check_map_alignment(warp, lane, address);
  constexpr Access kAccess{.size = kPieceBytes, .proxy = Proxy::tensor_map};
  TensorMap map;
  for (unsigned at = 0; at < TensorMap::kUsedBytes; at += kPieceBytes) {
    Payload payload;
    read_lanes(warp, kAccess, Addresses::all(address + at), bit_of(lane), payload);
    if (payload.unset_lanes != 0) UnsetTracker::report(warp, lane, "used a tensor map with", payload.sources[lane]);
    std::memcpy(&map.words[at / 4], &payload.values[std::size_t{lane} * kPieceBytes], kPieceBytes);
  }
  if (const std::optional<std::string> defect = map.defect())
    warp.fault(lane, formatted("used a tensor map that is invalid: {}", *defect));
  return map;
}

void decode_proxy_fence(Decoder& decoder) {
  const Access ordering = take_access(decoder);
  const unsigned kind = decoder.require_one_of({"tensormap::generic", "alias", "async", "async::generic"});
  decoder.take_starting_with("sync_restrict::");
  if (kind == 0 && ordering.acquires) {
    require_map_size(decoder, 1);
    Space space = Space::generic;
    decoder.emit(Opcode::fence, acquire_map, {}, {}, decoder.address(0, space));
  } else if (kind != 1 && ordering.space != Space::global) {  // No check asks for the others.
    decoder.emit(Opcode::fence, run_proxy_fence, {}, {.proxy = kind == 0 ? Proxy::tensor_map : Proxy::async});
  }
}

Instructions tensormap_instructions() { return {{"tensormap", decode_tensormap}}; }

}  // namespace cubin::emulator
