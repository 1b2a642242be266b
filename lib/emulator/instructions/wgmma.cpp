// wgmma: a warpgroup's asynchronous product of A, with 64 rows, and B, with up to 256 columns.
//
// Each warp computes its 16 rows at once, and announces its reads of shared memory as asynchronous. What would go wrong
// before the wait is then found by the race detector, and by wgmma/registers.hpp.
#include <charconv>

#include "emulator/instructions/instructions.hpp"
#include "emulator/instructions/tensor_core.hpp"
#include "emulator/wgmma/matrix_descriptor.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

/// A wgmma's first operand is a constant that holds this.
struct WgmmaForm {
  ElementType sum_type;
  ElementType a_type;  ///< tf32 is f32, and b1 is u8.
  ElementType b_type;
  std::uint8_t b_strips;

  [[nodiscard]] unsigned depth() const { return 2 * tile_depth(a_type); }
};

/// The other operands. A's four registers, if it is in registers, follow the accumulators.
enum WgmmaOperand : std::uint8_t { kDescriptorOfA = 1, kDescriptorOfB, kKeepsSums, kFirstAccumulator };

/// Its immediate.
enum WgmmaFlags : std::uint8_t { kTransposesA = 1, kTransposesB = 2, kNegates = 4, kSaturates = 8, kCountsBits = 16 };

/// Eight rows of A, or eight columns of B.
struct Factor {
  std::array<VectorRegister, 2> tiles;
  Strip strip;
  std::array<u32, kTileRows> unset{};  ///< For each row, a bit for each k at which it has unset bits.
  UnsetSource source{};                ///< Of one of those. Empty if there are none.

  void decode(ElementType type, bool is_transposed) {
    for (unsigned half = 0; half < tiles.size(); ++half) {
      is_transposed ? strip.decode_transposed(type, tiles[half], half * tile_depth(type))
                    : strip.decode(type, &tiles[half], half * tile_depth(type));
    }
  }

  /// `bits` are the unset bits of one row of a tile.
  void add_unset(ElementType type, bool is_transposed, unsigned half, unsigned row, const std::uint8_t* bits) {
    for (unsigned byte = 0; byte < kTileRowBytes; ++byte) {
      const unsigned column = byte / size_of(type);
      if (bits[byte] != 0)
        unset[is_transposed ? column : row] |= 1U << (half * tile_depth(type) + (is_transposed ? row : column));
    }
  }

  /// The depths at which the other factor matters to a row. An integer 0 hides it; a float 0 does not hide a NaN.
  [[nodiscard]] u32 exposed(const WgmmaForm& form, unsigned row) const {
    if (form.sum_type != ElementType::i32) return ~0U;
    u32 depths = unset[row];
    for (unsigned k = 0; k < form.depth(); ++k) depths |= strip.values[k][row] != 0 ? 1U << k : 0;
    return depths;
  }
};

/// One access reads this many: 32 rows of tiles. It is also a warp's share of A.
using Factors = std::array<Factor, 2>;

/// One warp's part of a wgmma.
class WarpProduct {
 public:
  WarpProduct(Warp& warp, const Step& step)
      : warp_(warp),
        step_(step),
        form_(get_lane<WgmmaForm>(warp.operand(step, 0), 0)),
        a_registers_(std::span(step.operands).subspan(kFirstAccumulator + step.results.size())) {}

  void run() {
    const Warpgroup::Operation operation{uniform<u64>(kDescriptorOfA, "descriptor of A"),
                                         uniform<u64>(kDescriptorOfB, "descriptor of B")};
    keeps_sums_ = uniform<u32>(kKeepsSums, "scale-d") != 0;
    Warpgroup& warpgroup = warp_.block().warpgroup_of(warp_);
    copy_ = {.number = warpgroup.issue(warp_, operation), .engine = Engine::wgmma, .issuers = kAllLanes};
    warpgroup.registers_of(warp_).note_wgmma(warp_, copy_.number, step_.results, a_registers_);

    Factors a;
    if (a_registers_.empty()) {
      read(operation.a, form_.a_type, has(kTransposesA), 2 * (warp_.index() % Warpgroup::kWarps), a);
    } else {
      take_from_registers(a);
    }
    for (Factor& factor : a) factor.strip.negate(has(kNegates) ? form_.depth() : 0);
    if (warp_.unset() != nullptr) carry_unset_sums();

    const RegisterIndex* registers = step_.results.data();
    for (unsigned strip = 0; strip < form_.b_strips; strip += 2) {
      Factors both;
      const std::span b = std::span(both).first(std::min(form_.b_strips - strip, 2U));
      read(operation.b, form_.b_type, has(kTransposesB), strip, b);
      for (const Factor& columns : b) {
        for (const Factor& rows : a) {
          multiply(rows, columns, registers);
          if (rows.source || columns.source) spoil(rows, columns, registers);
          registers += Sums::register_count(form_.sum_type);
        }
      }
    }
  }

 private:
  [[nodiscard]] bool has(WgmmaFlags flag) const { return (step_.immediate & flag) != 0; }

  /// The value of an operand that must be set, and the same in all lanes.
  template <typename T>
  [[nodiscard]] T uniform(WgmmaOperand operand, std::string_view name) const {
    for (RegisterIndex reg = step_.operands[operand]; reg < step_.operands[operand] + sizeof(T) / 4; ++reg) {
      if (const Mask unset = warp_.unset() != nullptr ? warp_.unset()->registers().lanes(reg) : 0; unset != 0) {
        UnsetTracker::report(warp_, first_lane(unset), formatted("computed a wgmma's {} from", name),
                             warp_.unset()->source_in(warp_, {&reg, 1}, first_lane(unset)));
      }
      if (const Mask others = ~lanes_equal_to(*warp_.registers(reg), warp_.registers(reg)->front()); others != 0)
        warp_.fault(first_lane(others), formatted("gave a wgmma another {} than the first thread of its warp", name));
    }
    return get_lane<T>(warp_.operand(step_, operand), 0);
  }

  void read(u64 descriptor_bits, ElementType type, bool is_transposed, unsigned first_strip,
            std::span<Factor> factors) {
    const MatrixDescriptor descriptor(descriptor_bits, is_transposed);
    Addresses addresses{};
    for (unsigned tile = 0; tile < 4; ++tile) {
      const u32 start = descriptor.tile(first_strip + tile / 2, tile % 2);
      for (unsigned row = 0; row < kTileRows; ++row)
        addresses.words[0][tile * kTileRows + row] = descriptor.row_of(start, row);
    }
    Payload payload;
    read_lanes(warp_, {Space::shared, kTileRowBytes}, addresses, factors.size() == 2 ? kAllLanes : 0xffff, payload,
               &copy_);
    for (const std::uint8_t* bytes = payload.values.data(); Factor & factor : factors) {
      std::memcpy(factor.tiles.data(), bytes, sizeof factor.tiles);
      factor.decode(type, is_transposed);
      bytes += sizeof factor.tiles;
    }
    for_each_lane(payload.unset_lanes, [&](unsigned piece) {
      const unsigned tile = piece / kTileRows;
      Factor& factor = factors[tile / 2];
      factor.add_unset(type, is_transposed, tile % 2, piece % kTileRows,
                       &payload.unset[std::size_t{piece} * kTileRowBytes]);
      factor.source = payload.sources[piece];
    });
  }

  void take_from_registers(Factors& a) {
    UnsetTracker* const tracker = warp_.unset();
    for (unsigned tile = 0; tile < a_registers_.size(); ++tile) {
      const RegisterIndex reg = a_registers_[tile];
      Factor& factor = a[tile % 2];
      factor.tiles[tile / 2] = *warp_.registers(reg);
      if (tracker == nullptr || tracker->registers().lanes(reg) == 0) continue;
      const auto bits = std::bit_cast<std::array<std::uint8_t, sizeof(VectorRegister)>>(tracker->registers().bits(reg));
      for (unsigned row = 0; row < kTileRows; ++row)
        factor.add_unset(form_.a_type, /*is_transposed=*/false, tile / 2, row, &bits[std::size_t{row} * kTileRowBytes]);
      factor.source = tracker->source_in(warp_, {&reg, 1}, first_lane(tracker->registers().lanes(reg)));
    }
    for (Factor& factor : a) factor.decode(form_.a_type, /*is_transposed=*/false);
  }

  void multiply(const Factor& a, const Factor& b, const RegisterIndex* registers) const {
    Sums sums;
    keeps_sums_ ? sums.load(form_.sum_type, warp_.registers(0), registers) : sums.values.fill(0);
    if (has(kCountsBits)) {
      for (std::size_t half = 0; half < a.tiles.size(); ++half) sums.add_common_bits(a.tiles[half], b.tiles[half]);
    } else {
      sums.add_products(a.strip, b.strip, form_.depth());
    }
    if (has(kSaturates)) sums.saturate();
    sums.store(form_.sum_type, warp_.registers(0), registers);
  }

  /// An accumulator with any unset bit becomes wholly unset, unless the wgmma ignores its old value.
  void carry_unset_sums() const {
    UnsetRegisters& unset = warp_.unset()->registers();
    if (!keeps_sums_) return unset.mark_written(step_.results, kAllLanes);
    for (const RegisterIndex reg : step_.results) {
      if (unset.lanes(reg) == 0) continue;
      const VectorRegister& bits = unset.bits(reg);
      for_each_lane(unset.lanes(reg) & ~lanes_equal_to(bits, ~0U), [&](unsigned lane) {
        unset.assign(reg, lane, widened(step_.spread, bits[lane]), unset.source(reg, lane));
      });
    }
  }

  /// Marks the sums of a tile that an unset element of a factor reaches.
  void spoil(const Factor& a, const Factor& b, const RegisterIndex* registers) const {
    UnsetRegisters& unset = warp_.unset()->registers();
    const bool is_packed = size_of(form_.sum_type) == 2;
    for (unsigned index = 0; index < Sums::register_count(form_.sum_type); ++index) unset.bits(registers[index]);
    for (unsigned index = 0; index < kTileRows * kTileRows; ++index) {
      const unsigned row = index / kTileRows;
      const unsigned column = index % kTileRows;
      const bool by_a = a.unset[row] != 0 && (a.unset[row] & b.exposed(form_, column)) != 0;
      const bool by_b = b.unset[column] != 0 && (b.unset[column] & a.exposed(form_, row)) != 0;
      if (!by_a && !by_b) continue;
      const RegisterIndex reg = registers[is_packed ? 0 : index % 2];
      const u32 bits = is_packed ? 0xffffU << 16 * (index % 2) : ~0U;
      unset.assign(reg, index / 2, unset.plane()[reg][index / 2] | bits, by_a ? a.source : b.source);
    }
  }

  Warp& warp_;
  const Step& step_;
  const WgmmaForm form_;
  const std::span<const RegisterIndex> a_registers_;
  AsyncCopy copy_;
  bool keeps_sums_ = true;
};

void fence_wgmma(Warp& warp, const Step& /*step*/, Mask /*lanes*/) {
  warp.block().warpgroup_of(warp).registers_of(warp).note_fence();
}

void commit_wgmmas(Warp& warp, const Step& /*step*/, Mask lanes) {
  Warpgroup& warpgroup = warp.block().warpgroup_of(warp);
  warpgroup.registers_of(warp).note_commit(warpgroup.issued_by(warp));
  commit_group(warp, lanes, Engine::wgmma, warpgroup.issued_by(warp));
}

/// The immediate is how many groups may stay in flight.
void wait_for_wgmmas(Warp& warp, const Step& step, Mask lanes) {
  u32 last = 0;
  warp.copies(Engine::wgmma).wait(lanes, step.immediate, [&](Mask /*due*/, u32 number) { last = number; });
  Warpgroup& warpgroup = warp.block().warpgroup_of(warp);
  warpgroup.registers_of(warp).note_wait(warp, last);
  if (last == 0) return;
  warp.block().notify(&Observer::on_copies_complete, warp.actor(lanes), AsyncCopy{last, Engine::wgmma});
  warpgroup.wait(warp, last);
}

/// Takes the types and the shape, such as m64n128k16.f32.f16.f16.
WgmmaForm take_wgmma_form(Decoder& decoder) {
  using enum ElementType;
  const bool has_bits = decoder.has("b1");
  const auto take_factor_type = [&] {
    constexpr std::array kTypes{f16, bf16, f32, e4m3, e5m2, i8, u8, u8};
    return kTypes.at(decoder.require_one_of({"f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8", "b1"}));
  };
  WgmmaForm form{std::array{f16, f32, i32}.at(decoder.require_one_of({"f16", "f32", "s32"})), take_factor_type(),
                 take_factor_type(), 0};
  const bool may_mix = size_of(form.a_type) == 1 && size_of(form.b_type) == 1;
  if ((form.a_type != form.b_type && !may_mix) || is_float(form.a_type) != is_float(form.sum_type) ||
      is_float(form.b_type) != is_float(form.sum_type))
    decoder.malformed("its types do not go together");

  constexpr std::string_view kStart = "m64n";
  const std::string_view shape = decoder.take_starting_with(kStart).value_or(kStart);
  unsigned columns = 0;
  std::from_chars(shape.data() + kStart.size(), shape.data() + shape.size(), columns);
  const unsigned depth = has_bits ? 8 * form.depth() : form.depth();
  if (columns == 0 || columns > 256 || columns % kTileRows != 0 || shape != formatted("m64n{}k{}", columns, depth))
    decoder.malformed(formatted("its shape must be m64nNk{}, where N is a multiple of 8 up to 256", depth));
  form.b_strips = static_cast<std::uint8_t>(columns / kTileRows);
  return form;
}

/// Takes the modifiers and the immediate operands that differ between types.
u32 take_wgmma_flags(Decoder& decoder, const WgmmaForm& form, bool has_bits, bool a_is_in_registers) {
  if (has_bits) {
    for (const std::string_view modifier : {"and", "popc"}) decoder.require_one_of({modifier});
    return kCountsBits;
  }
  if (form.sum_type == ElementType::i32) return decoder.take("satfinite") ? kSaturates : 0;
  std::size_t next = 4;
  const auto take_choice = [&](s32 no, s32 yes, u32 flag) {
    const auto value = static_cast<s32>(decoder.immediate(next++));
    if (value != no && value != yes) decoder.malformed(formatted("operand {} must be {} or {}", next, no, yes));
    return value == yes ? flag : 0;
  };
  u32 flags = take_choice(1, -1, kNegates);
  flags ^= take_choice(1, -1, kNegates);
  if (size_of(form.a_type) != 2) return flags;
  if (!a_is_in_registers) flags |= take_choice(0, 1, kTransposesA);
  return flags | take_choice(0, 1, kTransposesB);
}

void decode_wgmma_product(Decoder& decoder) {
  if (decoder.has("sp")) decoder.lacks();
  const bool has_bits = decoder.has("b1");
  const WgmmaForm form = take_wgmma_form(decoder);
  const bool a_is_in_registers = decoder.operand(1).kind == Operand::Kind::vector;
  std::vector<RegisterIndex> sums;
  for (const Operand& item : decoder.items(0, std::size_t{2} * form.b_strips * Sums::register_count(form.sum_type)))
    sums.push_back(decoder.destination(item, type_of<u32>()));
  std::vector<RegisterIndex> sources = sums;
  if (a_is_in_registers) {
    for (const Operand& item : decoder.items(1, 4)) sources.push_back(decoder.source(item, type_of<u32>()));
  }
  const RegisterIndex a = a_is_in_registers ? decoder.constant(0) : decoder.source(1, type_of<u64>());
  const RegisterIndex b = decoder.source(2, type_of<u64>());
  const RegisterIndex keeps_sums = decoder.source(3, type_of<Predicate>());
  std::vector<RegisterIndex> operands{decoder.constant(std::bit_cast<u32>(form)), a, b, keeps_sums};
  operands.insert(operands.end(), sources.begin(), sources.end());

  if (size_of(form.sum_type) == 2) decoder.set_spread(Spread::halves);
  const auto multiply = [](Warp& warp, const Step& step, Mask /*lanes*/) { WarpProduct(warp, step).run(); };
  Step& step = emit_warp_wide(decoder, Opcode::wgmma, multiply, std::move(operands), {.proxy = Proxy::async});
  step.immediate = take_wgmma_flags(decoder, form, has_bits, a_is_in_registers);
  step.results = std::move(sums);
  step.sources = std::move(sources);
  step.reads(a, 8).reads(b, 8).reads(keeps_sums);
}

void decode_wgmma(Decoder& decoder) {
  if (decoder.take("mma_async")) return decode_wgmma_product(decoder);
  constexpr std::array<Handler, 3> kHandlers{fence_wgmma, commit_wgmmas, wait_for_wgmmas};
  const Handler handler = kHandlers.at(decoder.require_one_of({"fence", "commit_group", "wait_group"}));
  const u64 kept = handler == wait_for_wgmmas ? decoder.immediate(0) : 0;
  emit_warp_wide(decoder, Opcode::wgmma, handler, {}).immediate = static_cast<u32>(kept);
}

}  // namespace

Instructions wgmma_instructions() { return {{"wgmma", decode_wgmma}}; }

}  // namespace cubin::emulator
