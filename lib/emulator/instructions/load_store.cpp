// ld and st. A step's operands are a register for each word of the access, or for each element if they are narrower.
#include "emulator/direct_access.hpp"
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
[[gnu::noinline]] void load(Warp& warp, const Step& step, Mask lanes) {
  Payload payload;
  read_lanes(warp, step.access, addresses_of(warp, step), lanes, payload);
  to_registers(warp, step, lanes, payload, [&](VectorRegister* registers, const std::uint8_t* bytes) {
    const std::size_t count = step.operands.size();
    if (std::is_same_v<Element, u32> && count == 1 && lanes == kAllLanes) {
      std::memcpy(&registers[step.operands[0]], bytes, sizeof(VectorRegister));
      return;
    }
    for (std::size_t index = 0; index < count; ++index) {
      VectorRegister* const reg = &registers[step.operands[index]];
      for_each_lane(lanes,
                    [&](unsigned lane) { set_lane(reg, lane, element_at<Element>(bytes, lane * count + index)); });
    }
  });
}

template <typename Element>
[[gnu::noinline]] void store(Warp& warp, const Step& step, Mask lanes) {
  Payload payload;
  from_registers(warp, step, lanes, payload, [&](const VectorRegister* registers, std::uint8_t* bytes) {
    const std::size_t count = step.operands.size();
    if (std::is_same_v<Element, u32> && count == 1) {
      std::memcpy(bytes, &registers[step.operands[0]], sizeof(VectorRegister));
      return;
    }
    for (std::size_t index = 0; index < count; ++index) {
      const VectorRegister* const reg = &registers[step.operands[index]];
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const auto element = get_lane<Element>(reg, lane);
        std::memcpy(bytes + (lane * count + index) * sizeof element, &element, sizeof element);
      }
    }
  });
  write_lanes(warp, step.access, addresses_of(warp, step), lanes, payload);
}

/// For an access that was not direct. The next may be.
[[gnu::noinline]] void move_window(Warp& warp, const Step& step, Mask lanes) {
  warp.block().window(step.immediate) = window_for(warp, step, first_lane(lanes));
}

/// A register holds one word for each lane just as an access does.
template <typename Element, unsigned kCount>
constexpr bool kIsOneWord = sizeof(Element) == 4 && kCount == 1;

std::uint8_t* bytes_of(VectorRegister* reg) { return reinterpret_cast<std::uint8_t*>(reg); }

template <typename Element, unsigned kCount>
Handler direct_load() {
  return vector_handler([]<typename Target>(Target, Warp& warp, const Step& step, Mask lanes) {
    constexpr unsigned kSize = kCount * sizeof(Element);
    alignas(Octet) std::array<std::uint8_t, kWarpSize * kSize> values;
    const bool is_in_place = kIsOneWord<Element, kCount> && lanes == kAllLanes;
    if (!DirectAccess<Target, kSize>(warp, step, lanes)
             .load(is_in_place ? bytes_of(warp.operand(step, 0)) : values.data())) {
      move_window(warp, step, lanes);
      return load<Element>(warp, step, lanes);
    }
    if (is_in_place) return;
#pragma GCC unroll 4
    for (unsigned index = 0; index < kCount; ++index) {
      set_lanes(warp.operand(step, index), lanes,
                [&](unsigned lane) { return element_at<Element>(values.data(), lane * kCount + index); });
    }
  });
}

template <typename Element, unsigned kCount>
Handler direct_store() {
  return vector_handler([]<typename Target>(Target, Warp& warp, const Step& step, Mask lanes) {
    if (warp.unset() != nullptr && warp.unset()->stores_unset(step, lanes)) return store<Element>(warp, step, lanes);
    alignas(Octet) std::array<Element, kWarpSize * kCount> elements;
    const std::uint8_t* values = bytes_of(warp.operand(step, 0));
    if constexpr (!kIsOneWord<Element, kCount>) {
      std::array<const VectorRegister*, kCount> sources;
      for (unsigned index = 0; index < kCount; ++index) sources[index] = warp.operand(step, index);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
#pragma GCC unroll 4
        for (unsigned index = 0; index < kCount; ++index)
          elements[lane * kCount + index] = get_lane<Element>(sources[index], lane);
      }
      values = reinterpret_cast<const std::uint8_t*>(elements.data());
    }
    if (DirectAccess<Target, kCount * sizeof(Element)>(warp, step, lanes).store(values)) return;
    if (warp.scheduler().is_ascending()) move_window(warp, step, lanes);
    store<Element>(warp, step, lanes);
  });
}

/// For `count` elements, or words of wider ones. The common sizes try a direct access first.
template <typename Element>
Handler handler_for(bool loads, std::size_t count, bool may_be_direct) {
  using Stored = std::make_unsigned_t<Element>;
  if (may_be_direct && count == 1) return loads ? direct_load<Element, 1>() : direct_store<Stored, 1>();
  if constexpr (sizeof(Element) == 4) {
    if (may_be_direct && count == 2) return loads ? direct_load<Element, 2>() : direct_store<Stored, 2>();
    if (may_be_direct && count == 4) return loads ? direct_load<Element, 4>() : direct_store<Stored, 4>();
  }
  return loads ? load<Element> : store<Stored>;
}

/// A parameter at a fixed address is the same for all lanes.
constexpr auto kLoadParameter = [](auto /*target*/, Warp& warp, const Step& step, Mask lanes) {
  const Bytes& parameters = warp.block().launch().parameters;
  const u64 offset = step.address.offset - kParameterBase;
  if (offset + step.access.size > parameters.size() || offset % step.access.size != 0)
    return load<u32>(warp, step, lanes);
  for (std::size_t index = 0; index < step.operands.size(); ++index) {
    const auto word = element_at<u32>(&parameters[offset], index);
    set_lanes(warp.operand(step, index), lanes, [word](unsigned) { return word; });
  }
};

void emit_access(Decoder& decoder, bool loads, const Type& type, const std::vector<RegisterIndex>& registers,
                 const Access& access, const AddressOperand& address) {
  const bool is_signed = type.kind == Type::Kind::signed_integer;
  const bool is_parameter = access.space == Space::generic && address.base == decoder.constant(0) &&
                            address.offset - kParameterBase < kLowWindowSize;
  const auto handler = [&]<typename Element>(Element) {
    return handler_for<Element>(loads, registers.size(), !access.may_signal());
  };
  Handler run = loads && is_parameter ? vector_handler(kLoadParameter) : handler(u32());
  if (type.size == 1) run = is_signed ? handler(std::int8_t()) : handler(std::uint8_t());
  if (type.size == 2) run = is_signed ? handler(std::int16_t()) : handler(std::uint16_t());
  Step& step = decoder.emit(loads ? Opcode::load : Opcode::store, run, registers, access, address);
  step.immediate = decoder.function().program().program().window_count++;
  (loads ? step.results : step.sources) = registers;
}

void emit_elements(Decoder& decoder, bool loads, std::span<const Operand> elements, const Type& type, Access access,
                   const AddressOperand& address) {
  access.size = static_cast<std::uint8_t>(elements.size() * type.size);
  std::vector<RegisterIndex> registers;
  for (const Operand& element : elements) {
    const RegisterIndex reg = loads ? decoder.destination(element, type) : decoder.source(element, type);
    for (unsigned word = 0; 4 * word < type.size; ++word) registers.push_back(reg + word);
  }
  emit_access(decoder, loads, type, registers, access, address);
  for (const Operand& element : loads ? elements : std::span<const Operand>()) decoder.emit_extension(element, type);
}

void check_alignment(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step);
  const AccessKind kind = step.opcode == Opcode::load ? AccessKind::read : AccessKind::write;
  for_each_lane(lanes, [&](unsigned lane) {
    if (addresses[lane] % step.access.size != 0)
      locate(warp, kind, step.access, addresses, bit_of(lane));  // Faults, and says where.
  });
}

/// The compiler may widen three loads into one of four elements. The unused element may lie past the variable's end, or
/// be written by another thread, although the source is correct. A store leaves out the elements that are given as `_`.
bool is_used(const Decoder& decoder, bool loads, const Operand& element) {
  return loads ? decoder.function().is_used_elsewhere(element.name) : element.name != "_";
}

void emit_used_elements(Decoder& decoder, bool loads, std::span<const Operand> elements, const Type& type,
                        Access access, AddressOperand address) {
  access.size = static_cast<std::uint8_t>(elements.size() * type.size);
  decoder.emit(loads ? Opcode::load : Opcode::store, check_alignment, {}, access, address);
  const RegisterIndex base = decoder.temporary();  // An element may be loaded into the address's register.
  decoder.emit_copy(base, std::exchange(address.base, base), address.is_wide ? 8 : 4);
  for (const Operand& element : elements) {
    if (is_used(decoder, loads, element)) emit_elements(decoder, loads, {&element, 1}, type, access, address);
    address.offset += type.size;
  }
}

/// ld, ldu and st.
void decode_load_or_store(Decoder& decoder) {
  const bool loads = decoder.opcode() != "st";
  if (!loads && decoder.take("async")) return decode_remote_store(decoder);
  Access access = take_access(decoder);
  access.bypasses_cache = decoder.has("cg");
  access.is_noncoherent = decoder.has("nc");
  take_cache_hints(decoder, 2);
  const std::optional<unsigned> vector = decoder.take_one_of({"v2", "v4", "v8"});
  const Type type = decoder.take_type();
  const std::span<const Operand> elements = decoder.items(loads ? 0 : 1, vector ? 2U << *vector : 1);
  if (elements.size() * type.size > kMaxAccessBytes) decoder.lacks();
  const AddressOperand address = decoder.address(loads ? 1 : 0, access.space);
  const auto used = std::count_if(elements.begin(), elements.end(),
                                  [&](const Operand& element) { return is_used(decoder, loads, element); });
  if ((used != 0 || !loads) && used != std::ssize(elements))
    return emit_used_elements(decoder, loads, elements, type, access, address);
  emit_elements(decoder, loads, elements, type, access, address);
}

/// Instructions that only ask for data to be moved between caches, or for resources.
void decode_hint(Decoder& decoder) {
  decoder.ignore_rest();
  if (decoder.opcode() == "createpolicy")
    decoder.emit_copy(decoder.destination(0, type_of<u64>()), decoder.constant(0), 8);
}

}  // namespace

Access take_access(Decoder& decoder) {
  Access access;
  if (decoder.take("global")) access.space = Space::global;
  access.spans_cluster = decoder.has("shared::cluster");
  if (decoder.take_one_of({"shared", "shared::cta", "shared::cluster"})) access.space = Space::shared;
  if (decoder.take("local")) access.space = Space::local;
  decoder.take_one_of({"const", "param", "param::entry", "param::func"});
  const bool is_two_way = decoder.take("acq_rel");
  access.acquires = decoder.take("acquire") || is_two_way;
  access.releases = decoder.take("release") || is_two_way;
  access.is_volatile = decoder.take_one_of({"volatile", "cv"}).has_value();
  access.is_strong = decoder.take("relaxed") || access.is_volatile || access.acquires || access.releases;
  decoder.take_one_of({"weak", "mmio"});
  if (const auto scope = decoder.take_one_of({"cta", "cluster"})) access.scope = static_cast<Scope>(*scope);
  decoder.take_one_of({"gpu", "sys"});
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
  emit_access(decoder, load_or_store == Opcode::load, {"b", Type::Kind::bits, slot.size}, registers, access,
              {kFramePointer, false, slot.offset});
}

Instructions load_store_instructions() {
  // Launches do not overlap, so griddepcontrol has nothing to wait for.
  return {{"ld ldu st", decode_load_or_store},
          {"prefetch prefetchu applypriority createpolicy griddepcontrol setmaxnreg pmevent discard", decode_hint}};
}

}  // namespace cubin::emulator
