// atom, red and the fences. Lanes take effect one after another, in the order that the Scheduler gives.
#include "emulator/instructions/float_rules.hpp"
#include "emulator/instructions/instructions.hpp"
#include "numeric/type_names.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

/// What the modifiers of an atom or red say.
struct AtomicForm {
  AtomicOperation operation;
  ElementType type;
  std::uint8_t elements_in_register;
  std::uint8_t registers;
};

u64 combine_floats(const AtomicForm& form, u64 old, u64 operand, bool flushes) {
  const ElementType type = form.type;
  const auto flush = [&](u64 bits) { return type == ElementType::f32 && flushes ? flushed(type, bits) : bits; };
  const double a = decode_float(type, flush(old));
  const double b = decode_float(type, flush(operand));
  if (type == ElementType::f64) return std::bit_cast<u64>(a + b);
  if (form.operation == AtomicOperation::add) return flush(encode_float(type, a + b));
  return encode_float(type, Extremum::of(a, b, form.operation == AtomicOperation::max ? u32{Extremum::kMax} : 0));
}

[[gnu::always_inline]] inline u64 combine_integers(const AtomicForm& form, u64 old, u64 operand, u64 replacement) {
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
    case AtomicOperation::cas:
    case AtomicOperation::none: break;
  }
  return old == operand ? replacement : old;
}

/// A register or a word of memory, with its unset bits.
struct Word {
  u64 value = 0;
  u64 unset = 0;
};

/// The unset bits of an element after the operation.
u64 unset_after(const AtomicForm& form, const Word& old, const Word& operand, const Word& replacement) {
  using enum AtomicOperation;
  if (form.operation == cas) return old.value == operand.value ? replacement.unset : old.unset;
  if (form.operation == exch) return operand.unset;
  const u64 either = old.unset | operand.unset;
  const bool is_logic = form.operation == bit_and || form.operation == bit_or || form.operation == bit_xor;
  if (!is_logic && (form.operation != add || is_float(form.type))) return either != 0 ? ~u64{0} : 0;
  const u64 varying = combine_integers(form, old.value & ~old.unset, operand.value & ~operand.unset, 0) ^
                      combine_integers(form, old.value | old.unset, operand.value | operand.unset, 0);
  return form.operation == bit_and || form.operation == bit_or ? varying : varying | either;
}

[[gnu::always_inline]] inline Word combine(const AtomicForm& form, const Word& old, const Word& operand,
                                           const Word& replacement, bool flushes) {
  const int width = width_of(form.type);
  const u64 mask = numeric::low_bits(width);
  Word updated;
  for (int shift = 0; shift < width * form.elements_in_register; shift += width) {
    const auto element = [&](const Word& word) { return Word{word.value >> shift & mask, word.unset >> shift & mask}; };
    const Word a = element(old);
    const Word b = element(operand);
    const u64 result = is_float(form.type) ? combine_floats(form, a.value, b.value, flushes)
                                           : combine_integers(form, a.value, b.value, replacement.value);
    updated.value |= (result & mask) << shift;
    if ((a.unset | b.unset | replacement.unset) != 0)
      updated.unset |= (unset_after(form, a, b, replacement) & mask) << shift;
  }
  return updated;
}

/// One lane's share of an atomic: its registers, and its bytes of memory.
template <typename Register>
class AtomicLane {
 public:
  AtomicLane(Warp& warp, const Step& step, const Part& part, unsigned lane)
      : warp_(warp), step_(step), part_(part), lane_(lane), tracker_(warp.unset()) {}

  [[nodiscard]] Word operand(RegisterIndex reg) const {
    Word word{get_lane<Register>(warp_.registers(reg), lane_)};
    for (unsigned index = 0; tracker_ != nullptr && 4 * index < kSize; ++index) {
      UnsetRegisters& unset = tracker_->registers();
      if (unset.lanes(reg + index) != 0) word.unset |= u64{unset.bits(reg + index)[lane_]} << 32 * index;
    }
    return word;
  }

  /// The `index`th register's worth of the lane's bytes.
  [[nodiscard]] Word in_memory(unsigned index) const {
    Word word{load(part_.storage->values(), index)};
    if (tracker_ != nullptr) word.unset = load(part_.storage->unset(), index);
    return word;
  }

  /// Stores the updated word, and puts the old one in `result`.
  void exchange(unsigned index, const Word& old, const Word& updated, RegisterIndex result) const {
    store(part_.storage->values(), index, updated.value);
    set_lane(warp_.registers(result), lane_, static_cast<Register>(old.value));
    if (tracker_ != nullptr && (old.unset | updated.unset | tracker_->registers().lanes(result)) != 0)
      exchange_unset(index, old, updated, result);
  }

 private:
  static constexpr unsigned kSize = sizeof(Register);

  [[gnu::noinline]] void exchange_unset(unsigned index, const Word& old, const Word& updated,
                                        RegisterIndex result) const {
    const UnsetSource old_source = old.unset != 0 ? source_of_unset(warp_, part_, lane_, index * kSize) : UnsetSource();
    store(part_.storage->unset(), index, updated.unset);
    if (updated.unset != 0) {
      part_.storage->set_source(offset_of(index), kSize,
                                old_source ? old_source : tracker_->source_in(warp_, step_.sources, lane_));
    }
    for (unsigned word = 0; 4 * word < kSize; ++word)
      tracker_->registers().assign(result + word, lane_, static_cast<u32>(old.unset >> 32 * word), old_source);
  }

  [[nodiscard]] u64 offset_of(unsigned index) const { return part_.base + part_.offsets[lane_] + index * kSize; }
  [[nodiscard]] u64 load(const std::uint8_t* bytes, unsigned index) const {
    Register bits = 0;
    std::memcpy(&bits, bytes + offset_of(index), kSize);
    return bits;
  }
  void store(std::uint8_t* bytes, unsigned index, u64 bits) const {
    std::memcpy(bytes + offset_of(index), &bits, kSize);
  }

  Warp& warp_;
  const Step& step_;
  const Part& part_;
  unsigned lane_;
  UnsetTracker* tracker_;
};

/// The operands are the result, the source and the replacement, for each register of a vector.
template <typename Register>
void run_atomic(Warp& warp, const Step& step, Mask lanes) {
  const auto form = std::bit_cast<AtomicForm>(step.immediate);
  update_lanes(warp, step.access, addresses_of(warp, step), lanes, [&](const Part& part, unsigned lane) {
    const AtomicLane<Register> own(warp, step, part, lane);
    bool has_changed = false;
    for (unsigned index = 0; index < form.registers; ++index) {
      const Word old = own.in_memory(index);
      const Word updated = combine(form, old, own.operand(step.operands[3 * index + 1]),
                                   own.operand(step.operands[3 * index + 2]), part.space == Space::global);
      own.exchange(index, old, updated, step.operands[3 * index]);
      has_changed |= updated.value != old.value;
    }
    return has_changed;
  });
}

/// exch and cas on 128 bits. The operands are the result, the new value and, for cas, the value to compare with.
void swap_wide(Warp& warp, const Step& step, Mask lanes) {
  update_lanes(warp, step.access, addresses_of(warp, step), lanes, [&](const Part& part, unsigned lane) {
    const AtomicLane<u64> own(warp, step, part, lane);
    using Halves = std::array<Word, 2>;
    const auto operand = [&](std::size_t index) {
      return Halves{own.operand(step.operands[index]), own.operand(step.operands[index] + 2)};
    };
    const auto equal = [](const Halves& a, const Halves& b) {
      return a[0].value == b[0].value && a[1].value == b[1].value;
    };
    const Halves old{own.in_memory(0), own.in_memory(1)};
    const Halves updated = step.operands.size() == 2 || equal(operand(2), old) ? operand(1) : old;
    for (unsigned half = 0; half < 2; ++half) own.exchange(half, old[half], updated[half], step.operands[0] + 2 * half);
    return !equal(updated, old);
  });
}

void decode_wide_swap(Decoder& decoder, Access access, bool compares) {
  const Type type = type_named("b128");
  std::vector<RegisterIndex> operands{decoder.destination(0, type), decoder.source(compares ? 3 : 2, type)};
  if (compares) operands.push_back(decoder.source(2, type));
  access.size = 16;
  const AddressOperand address = decoder.address(1, access.space);
  decoder.emit(Opcode::atomic, swap_wide, operands, access, address).writes(operands[0], 16).reads(operands[1], 16);
}

void decode_atomic(Decoder& decoder) {
  if (decoder.opcode() == "red" && decoder.take("async")) return decode_remote_store(decoder);
  const std::size_t address_index = decoder.opcode() == "atom" ? 1 : 0;
  Access access = take_access(decoder);
  access.is_strong = true;
  const auto operation = static_cast<AtomicOperation>(
      decoder.require_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
  access.operation = operation;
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
  const Handler run = type.size == 8 ? run_atomic<u64> : type.size == 4 ? run_atomic<u32> : run_atomic<std::uint16_t>;
  Step& step = decoder.emit(Opcode::atomic, run, operands, access, address);
  step.immediate = std::bit_cast<u32>(form);
  for (std::size_t index = 0; index < operands.size(); index += 3)
    step.writes(operands[index], type.size).reads(operands[index + 1], type.size).reads(operands[index + 2], type.size);
}

/// Memory is sequentially consistent here. So a fence matters only to observers, and as the sign of a loop that
/// polls with plain loads.
void run_fence(Warp& warp, const Step& step, Mask lanes) {
  warp.note_pause();
  warp.block().notify(&Observer::on_fence, warp.actor(lanes), step.access);
}

void decode_fence(Decoder& decoder) {
  if (decoder.take("proxy")) return decode_proxy_fence(decoder);
  Access ordering = take_access(decoder);
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  if (decoder.take("mbarrier_init")) ordering.purpose = Purpose::mbarrier;
  decoder.take_one_of({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  while (decoder.take_one_of({"sc", "gl"})) {
  }
  decoder.emit(Opcode::fence, run_fence, {}, ordering);
}

}  // namespace

ElementType element_of(Decoder& decoder, const Type& type) {
  if (is_half_type(type)) return half_format(type);
  if (type.size < 2 || type.size > 8) decoder.lacks();
  const char* const family = type.kind == Type::Kind::floating         ? "f"
                             : type.kind == Type::Kind::signed_integer ? "i"
                                                                       : "u";
  return numeric::parse_type(family + std::to_string(8 * type.size)).value().element;
}

void reduce_lanes(Warp& warp, const Access& access, const Reduction& reduction, const Addresses& addresses, Mask lanes,
                  const Payload& payload, const AsyncCopy* copy) {
  const AtomicForm form{reduction.operation, reduction.type, 1, 1};
  const unsigned size = size_of(reduction.type);
  const auto load = [size](const std::uint8_t* bytes) {
    u64 bits = 0;
    std::memcpy(&bits, bytes, size);
    return bits;
  };
  while (lanes != 0) {
    const AtomicPart part(warp, access, addresses, lanes, copy);
    Storage& storage = *part.storage;
    for_each_lane(part.lanes, [&](unsigned lane) {
      const bool has_unset = (payload.unset_lanes & bit_of(lane)) != 0;
      for (unsigned at = 0; at < access.size; at += size) {
        const u64 offset = part.base + part.offsets[lane] + at;
        const unsigned given = lane * access.size + at;
        const Word old{load(storage.values() + offset), warp.unset() != nullptr ? load(storage.unset() + offset) : 0};
        const Word operand{load(&payload.values[given]), has_unset ? load(&payload.unset[given]) : 0};
        const Word updated = combine(form, old, operand, {}, reduction.flushes_subnormals);
        if (updated.unset != 0)
          storage.set_source(offset, size,
                             old.unset != 0 ? source_of_unset(warp, part, lane, at) : payload.sources[lane]);
        if (updated.unset != old.unset) std::memcpy(storage.unset() + offset, &updated.unset, size);
        std::memcpy(storage.values() + offset, &updated.value, size);
      }
    });
    part.finish(/*has_changed_memory=*/true);
    lanes &= ~part.lanes;
  }
}

Instructions atomic_instructions() { return {{"atom red", decode_atomic}, {"fence membar", decode_fence}}; }

}  // namespace cubin::emulator
