// ld and st. A step's operands are a register for each word of the access, or for each element if they are narrower.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

template <typename Element>
Element element_at(const std::uint8_t* bytes, std::size_t index) {
  Element element;
  std::memcpy(&element, bytes + index * sizeof element, sizeof element);
  return element;
}

template <typename Element>
void load(Warp& warp, const Step& step, Mask lanes) {
  const Pointers pointers = locate_for_reading(warp, step.access, addresses_of(warp, step), lanes);
  for (std::size_t index = 0; index < step.operands.size(); ++index) {
    VectorRegister* const reg = warp.operand(step, index);
    for_each_lane(lanes, [&](unsigned lane) { set_lane(reg, lane, element_at<Element>(pointers[lane], index)); });
  }
}

template <typename Element>
void store(Warp& warp, const Step& step, Mask lanes) {
  std::array<std::uint8_t, kWarpSize * kMaxAccessBytes> values;
  const std::size_t size = step.access.size;
  for (std::size_t index = 0; index < step.operands.size(); ++index) {
    const VectorRegister* const reg = warp.operand(step, index);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const auto element = get_lane<Element>(reg, lane);
      std::memcpy(&values[lane * size + index * sizeof element], &element, sizeof element);
    }
  }
  write_lanes(warp, step.access, addresses_of(warp, step), lanes, values.data());
}

/// A parameter or a constant at a fixed address is the same for all lanes.
void load_uniform_words(Warp& warp, const Step& step, Mask lanes) {
  if (lanes != kAllLanes) return load<u32>(warp, step, lanes);
  const std::uint8_t* const bytes = read_one(warp, 0, step.access, step.address.offset);
  for (std::size_t index = 0; index < step.operands.size(); ++index)
    warp.operand(step, index)->fill(element_at<u32>(bytes, index));
}

/// Tiled kernels spend most of their time on shared memory, and nearly always a whole warp stays within one variable.
/// This fast path checks that for all lanes at once. Returns the variable's bytes, or null to use the general path.
[[gnu::always_inline]] inline std::uint8_t* locate_in_one_variable(Warp& warp, const Step& step, Mask lanes,
                                                                   VectorRegister& offsets) {
  Block& block = warp.block();
  if (lanes != kAllLanes || block.is_observed() || !warp.scheduler().is_ascending()) return nullptr;
  const VectorRegister& base = *warp.registers(step.address.base);
  const auto displacement = static_cast<u32>(step.address.offset);
  const u32 size = step.access.size;
  for (const SharedVariable& variable : block.info().shared_variables) {
    if (!variable.holds(base[0] + displacement, size)) continue;
    const u32 shift = displacement - variable.address;
    const u32 last = variable.size - size;
    u32 stray = 0;  // Its top bit is set by an offset that is negative or beyond the last.
    u32 all_bits = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      offsets[lane] = base[lane] + shift;
      all_bits |= offsets[lane];
      stray |= last - offsets[lane];
    }
    return (stray | all_bits) >> 31 == 0 && (all_bits & (size - 1)) == 0 ? block.shared_data() + variable.offset
                                                                         : nullptr;
  }
  return nullptr;
}

void load_shared_words(Warp& warp, const Step& step, Mask lanes) {
  VectorRegister offsets;
  const std::uint8_t* const bytes = locate_in_one_variable(warp, step, lanes, offsets);
  if (bytes == nullptr) return load<u32>(warp, step, lanes);
  for (std::size_t index = 0; index < step.operands.size(); ++index) {
    VectorRegister loaded;  // Stored whole, so that the next step's vector loads need not wait for 32 small stores.
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < kWarpSize; ++lane) loaded[lane] = element_at<u32>(bytes + offsets[lane], index);
    *warp.operand(step, index) = loaded;
  }
}

void store_shared_words(Warp& warp, const Step& step, Mask lanes) {
  VectorRegister offsets;
  std::uint8_t* const bytes = locate_in_one_variable(warp, step, lanes, offsets);
  if (bytes == nullptr) return store<u32>(warp, step, lanes);
  for (std::size_t index = 0; index < step.operands.size(); ++index) {
    const VectorRegister& reg = *warp.operand(step, index);
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < kWarpSize; ++lane) std::memcpy(bytes + offsets[lane] + 4 * index, &reg[lane], 4);
  }
}

Handler handler_for(bool loads, const Type& type, const Access& access) {
  const bool is_signed = type.kind == Type::Kind::signed_integer;
  if (type.size == 1) return !loads ? store<std::uint8_t> : is_signed ? load<std::int8_t> : load<std::uint8_t>;
  if (type.size == 2) return !loads ? store<std::uint16_t> : is_signed ? load<std::int16_t> : load<std::uint16_t>;
  if (access.space == Space::shared && !access.is_strong) return loads ? load_shared_words : store_shared_words;
  return loads ? load<u32> : store<u32>;
}

void emit_elements(Decoder& decoder, bool loads, std::span<const Operand> elements, const Type& type, Access access,
                   const AddressOperand& address) {
  access.size = static_cast<std::uint8_t>(elements.size() * type.size);
  std::vector<RegisterIndex> registers;
  for (const Operand& element : elements) {
    const RegisterIndex reg = loads ? decoder.destination(element, type) : decoder.source(element, type);
    for (unsigned word = 0; 4 * word < type.size; ++word) registers.push_back(reg + word);
  }
  const bool is_uniform =
      loads && type.size >= 4 && access.space == Space::generic && address.base == decoder.constant(0);
  decoder.emit(loads ? Opcode::load : Opcode::store, is_uniform ? load_uniform_words : handler_for(loads, type, access),
               std::move(registers), access, address);
  for (const Operand& element : loads ? elements : std::span<const Operand>()) decoder.emit_extension(element, type);
}

void check_alignment(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step);
  for_each_lane(lanes, [&](unsigned lane) {
    if (addresses[lane] % step.access.size != 0)
      read_one(warp, lane, step.access, addresses[lane]);  // Faults, and says where.
  });
}

/// The compiler may widen three loads into one of four elements. The unused element may lie past the variable's end, or
/// be written by another thread, although the source is correct. So only the elements that are used are read.
void emit_used_elements(Decoder& decoder, std::span<const Operand> elements, const Type& type, Access access,
                        AddressOperand address) {
  access.size = static_cast<std::uint8_t>(elements.size() * type.size);
  decoder.emit(Opcode::load, check_alignment, {}, access, address);
  const RegisterIndex base = decoder.temporary();  // An element may be loaded into the address's register.
  decoder.emit_copy(base, std::exchange(address.base, base), address.is_wide ? 8 : 4);
  for (const Operand& element : elements) {
    if (decoder.function().is_used_elsewhere(element.name))
      emit_elements(decoder, true, {&element, 1}, type, access, address);
    address.offset += type.size;
  }
}

/// ld, ldu and st.
void decode_load_or_store(Decoder& decoder) {
  const bool loads = decoder.opcode() != "st";
  Access access = take_access(decoder);
  access.bypasses_cache = loads && decoder.has("cg");
  take_cache_hints(decoder, 2);
  const std::optional<unsigned> vector = decoder.take_one_of({"v2", "v4", "v8"});
  const Type type = decoder.take_type();
  const std::span<const Operand> elements = decoder.items(loads ? 0 : 1, vector ? 2U << *vector : 1);
  if (elements.size() * type.size > kMaxAccessBytes) decoder.lacks();
  const AddressOperand address = decoder.address(loads ? 1 : 0, access.space);
  const auto used = std::count_if(elements.begin(), elements.end(), [&](const Operand& element) {
    return decoder.function().is_used_elsewhere(element.name);
  });
  if (loads && used != 0 && used != std::ssize(elements))
    return emit_used_elements(decoder, elements, type, access, address);
  emit_elements(decoder, loads, elements, type, access, address);
}

/// Instructions that only ask for data to be moved between caches, or for resources.
void decode_hint(Decoder& decoder) {
  while (decoder.take_starting_with("")) {
  }
  for (std::size_t index = 0; index < decoder.operand_count(); ++index) decoder.operand(index);
  if (decoder.opcode() == "createpolicy")
    decoder.emit_copy(decoder.destination(0, type_of<u64>()), decoder.constant(0), 8);
}

}  // namespace

Access take_access(Decoder& decoder) {
  Access access;
  if (decoder.take("global")) access.space = Space::global;
  if (decoder.take_one_of({"shared", "shared::cta", "shared::cluster"})) access.space = Space::shared;
  if (decoder.take("local")) access.space = Space::local;
  decoder.take_one_of({"const", "param", "param::entry", "param::func"});
  access.releases = decoder.take_one_of({"release", "acq_rel"}).has_value();
  access.is_strong = decoder.take_one_of({"volatile", "relaxed", "acquire", "cv"}) || access.releases;
  decoder.take_one_of({"weak", "mmio"});
  decoder.take_one_of({"cta", "cluster", "gpu", "sys"});
  return access;
}

void take_cache_hints(Decoder& decoder, std::size_t policy_index) {
  decoder.take("nc");
  decoder.take_one_of({"ca", "cg", "cs", "lu", "wb", "wt"});
  if (decoder.take("L2::cache_hint")) decoder.operand(policy_index);
  while (decoder.take_starting_with("L1::") || decoder.take_starting_with("L2::")) {
  }
}

void emit_slot_access(Decoder& decoder, Opcode load_or_store, RegisterIndex reg, const Slot& slot) {
  const Access access{Space::local, static_cast<std::uint8_t>(slot.size)};
  std::vector<RegisterIndex> registers;
  for (unsigned word = 0; 4 * word < slot.size; ++word) registers.push_back(reg + word);
  const Handler run = handler_for(load_or_store == Opcode::load, {"b", Type::Kind::bits, slot.size}, access);
  decoder.emit(load_or_store, run, std::move(registers), access, {kFramePointer, false, slot.offset});
}

Instructions load_store_instructions() {
  // Launches do not overlap, so griddepcontrol has nothing to wait for.
  return {{"ld ldu st", decode_load_or_store},
          {"prefetch prefetchu applypriority createpolicy griddepcontrol setmaxnreg pmevent discard", decode_hint}};
}

}  // namespace cubin::emulator
