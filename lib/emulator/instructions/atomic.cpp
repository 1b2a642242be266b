// atom, red and the fences. Lanes take effect one after another, in the order that the Scheduler gives.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"
#include "numeric/type_names.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

enum class AtomicOperation : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor, inc, dec, exch, cas };

/// What the modifiers of an atom or red say.
struct AtomicForm {
  AtomicOperation operation;
  ElementType type;
  std::uint8_t elements_in_register;
  std::uint8_t registers;
};

u64 combine_floats(const AtomicForm& form, u64 old, u64 operand, bool is_global) {
  const ElementType type = form.type;
  const auto flush = [&](u64 bits) { return type == ElementType::f32 && is_global ? flushed(type, bits) : bits; };
  const double a = decode_float(type, flush(old));
  const double b = decode_float(type, flush(operand));
  if (type == ElementType::f64) return std::bit_cast<u64>(a + b);
  if (form.operation == AtomicOperation::add) return flush(encode_float(type, a + b));
  return encode_float(type, Extremum::of(a, b, form.operation == AtomicOperation::max ? u32{Extremum::kMax} : 0));
}

u64 combine_integers(const AtomicForm& form, u64 old, u64 operand, u64 replacement) {
  const bool is_less = rank_of(form.type, operand) < rank_of(form.type, old);
  switch (form.operation) {
    case AtomicOperation::add: return old + operand;
    case AtomicOperation::min: return is_less ? operand : old;
    case AtomicOperation::max: return is_less ? old : operand;
    case AtomicOperation::bit_and: return old & operand;
    case AtomicOperation::bit_or: return old | operand;
    case AtomicOperation::bit_xor: return old ^ operand;
    case AtomicOperation::inc: return old >= operand ? 0 : old + 1;
    case AtomicOperation::dec: return old == 0 || old > operand ? operand : old - 1;
    case AtomicOperation::exch: return operand;
    case AtomicOperation::cas: break;
  }
  return old == operand ? replacement : old;
}

/// The operands are the result, the source and the replacement, for each register of a vector.
void run_atomic(Warp& warp, const Step& step, Mask lanes) {
  const auto form = std::bit_cast<AtomicForm>(step.immediate);
  const int width = width_of(form.type);
  const std::size_t register_size = std::size_t{size_of(form.type)} * form.elements_in_register;
  const Addresses addresses = addresses_of(warp, step);
  const Pointers pointers = locate_for_atomic(warp, step.access, addresses, lanes);
  warp.scheduler().order_lanes(lanes, [&](unsigned lane) {
    const bool is_global = step.access.space != Space::shared && space_of(addresses[lane]) == Space::global;
    const auto source = [&](std::size_t index) {
      const VectorRegister* const reg = warp.operand(step, index);
      return register_size == 8 ? get_lane<u64>(reg, lane) : get_lane<u32>(reg, lane);
    };
    bool changed = false;
    for (std::size_t index = 0; index < form.registers; ++index) {
      std::uint8_t* const place = pointers[lane] + index * register_size;
      u64 old = 0;
      u64 updated = 0;
      std::memcpy(&old, place, register_size);
      for (int shift = 0; shift < width * form.elements_in_register; shift += width) {
        const auto part = [&](u64 bits) { return bits >> shift & numeric::low_bits(width); };
        const u64 operand = part(source(3 * index + 1));
        const u64 result = is_float(form.type) ? combine_floats(form, part(old), operand, is_global)
                                               : combine_integers(form, part(old), operand, source(3 * index + 2));
        updated |= (result & numeric::low_bits(width)) << shift;
      }
      std::memcpy(place, &updated, register_size);
      changed |= updated != old;
      VectorRegister* const result = warp.operand(step, 3 * index);
      register_size == 8 ? set_lane(result, lane, old) : set_lane(result, lane, static_cast<u32>(old));
    }
    if (changed) note_change(warp, step.access, addresses[lane]);
  });
}

/// exch and cas on 128 bits. The operands are the result, the new value and, for cas, the value to compare with.
void swap_wide(Warp& warp, const Step& step, Mask lanes) {
  using Wide = std::array<u64, 2>;
  const Addresses addresses = addresses_of(warp, step);
  const Pointers pointers = locate_for_atomic(warp, step.access, addresses, lanes);
  warp.scheduler().order_lanes(lanes, [&](unsigned lane) {
    const auto source = [&](std::size_t index) {
      return Wide{get_lane<u64>(warp.operand(step, index), lane),
                  get_lane<u64>(warp.registers(step.operands[index] + 2), lane)};
    };
    Wide old{};
    std::memcpy(old.data(), pointers[lane], sizeof old);
    const Wide updated = step.operands.size() == 2 || source(2) == old ? source(1) : old;
    std::memcpy(pointers[lane], updated.data(), sizeof updated);
    if (updated != old) note_change(warp, step.access, addresses[lane]);
    set_lane(warp.operand(step, 0), lane, old[0]);
    set_lane(warp.registers(step.operands[0] + 2), lane, old[1]);
  });
}

void decode_wide_swap(Decoder& decoder, Access access, bool compares) {
  const Type type = type_named("b128");
  std::vector<RegisterIndex> operands{decoder.destination(0, type), decoder.source(compares ? 3 : 2, type)};
  if (compares) operands.push_back(decoder.source(2, type));
  access.size = 16;
  const AddressOperand address = decoder.address(1, access.space);
  decoder.emit(Opcode::atomic, swap_wide, std::move(operands), access, address);
}

ElementType element_of(Decoder& decoder, const Type& type) {
  if (is_half_type(type)) return half_format(type);
  if (type.size < 2 || type.size > 8) decoder.lacks();
  const char* const family = type.kind == Type::Kind::floating         ? "f"
                             : type.kind == Type::Kind::signed_integer ? "i"
                                                                       : "u";
  return numeric::parse_type(family + std::to_string(8 * type.size)).value().element;
}

void decode_atomic(Decoder& decoder) {
  const std::size_t address_index = decoder.opcode() == "atom" ? 1 : 0;
  Access access = take_access(decoder);
  access.is_strong = true;
  const auto operation = static_cast<AtomicOperation>(
      decoder.require_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
  const bool swaps = operation == AtomicOperation::cas;
  take_cache_hints(decoder, address_index + (swaps ? 3 : 2));
  if (operation >= AtomicOperation::exch && decoder.take("b128")) return decode_wide_swap(decoder, access, swaps);
  decoder.take("noftz");
  const std::optional<unsigned> vector = decoder.take_one_of({"v2", "v4", "v8"});
  const Type type = decoder.take_type();
  const ElementType element = element_of(decoder, type);
  if (is_float(element) && operation > (is_half_type(type) ? AtomicOperation::max : AtomicOperation::add))
    decoder.lacks();
  const AtomicForm form{operation, element, static_cast<std::uint8_t>(type.size / size_of(element)),
                        static_cast<std::uint8_t>(vector ? 2U << *vector : 1)};
  access.size = static_cast<std::uint8_t>(type.size * form.registers);

  std::vector<RegisterIndex> operands;
  for (std::size_t index = 0; index < form.registers; ++index) {
    operands.push_back(address_index == 1 ? decoder.destination(decoder.items(0, form.registers)[index], type)
                                          : decoder.temporary());
    operands.push_back(decoder.source(decoder.items(address_index + 1, form.registers)[index], type));
    operands.push_back(swaps ? decoder.source(address_index + 2, type) : decoder.constant(0));
  }
  const AddressOperand address = decoder.address(address_index, access.space);
  decoder.emit(Opcode::atomic, run_atomic, std::move(operands), access, address).immediate = std::bit_cast<u32>(form);
}

/// Memory is sequentially consistent here. So a fence matters only to observers, and as the sign of a loop that
/// polls with plain loads.
void run_fence(Warp& warp, const Step& /*step*/, Mask lanes) {
  warp.note_pause();
  warp.block().notify(&Observer::on_fence, warp.actor(lanes));
}

void decode_fence(Decoder& decoder) {
  while (decoder.take_one_of({"sc", "acq_rel", "acquire", "release", "cta", "cluster", "gl", "gpu", "sys", "proxy",
                              "alias", "async", "global", "shared::cta", "shared::cluster", "mbarrier_init"})) {
  }
  decoder.emit(Opcode::fence, run_fence);
}

}  // namespace

Instructions atomic_instructions() { return {{"atom red", decode_atomic}, {"fence membar", decode_fence}}; }

}  // namespace cubin::emulator
