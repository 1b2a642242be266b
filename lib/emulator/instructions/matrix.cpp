// mma, wmma, ldmatrix, stmatrix and movmatrix.
//
// A fragment is a matrix spread over a warp's registers. One rule gives the layout of all: the matrix is cut into tiles
// of 8 rows, and in each tile four lanes share a row. B is taken as its transpose. PTX leaves wmma's layout open, but
// the GPU follows the same rule.
// Products are summed in double and rounded once; PTX does not say how tensor cores round.
#include "emulator/instructions/instructions.hpp"
#include "numeric/layout.hpp"
#include "numeric/number.hpp"
#include "numeric/rounding.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

constexpr std::size_t kMaxElements = 512;

enum class Role : std::uint8_t { a, b, accumulator };

struct Fragment {
  ElementType type;  ///< tf32 is an f32 that is not an accumulator.
  Role role;
  std::uint8_t rows;
  std::uint8_t columns;

  /// How many elements each lane holds. A wmma fragment may have more, which repeat these.
  [[nodiscard]] unsigned distinct_elements() const { return unsigned{rows} * columns / kWarpSize; }
  [[nodiscard]] unsigned register_count() const { return distinct_elements() * size_of(type) / 4; }

  /// Where a lane's element is in the matrix, as row * columns + column.
  [[nodiscard]] unsigned position(unsigned lane, unsigned element) const {
    const unsigned run = role == Role::accumulator ? 2 : std::max(4 / size_of(type), 1U);
    const unsigned tile = element / run;
    const unsigned tiles_down = rows / 8U;
    const unsigned tiles_across = columns / (4 * run);
    const unsigned row = lane / 4 + 8 * (role == Role::b ? tile / tiles_across : tile % tiles_down);
    return row * columns + 4 * run * (role == Role::b ? tile % tiles_across : tile / tiles_down) + lane % 4 * run +
           element % run;
  }
};

/// `registers` lists the fragment's registers, one for each word.
u64 get_element(Warp& warp, const Fragment& fragment, const RegisterIndex* registers, unsigned lane, unsigned element) {
  const unsigned offset = element * size_of(fragment.type);
  const u64 low = (*warp.registers(registers[offset / 4]))[lane];
  if (size_of(fragment.type) == 8) return u64{(*warp.registers(registers[offset / 4 + 1]))[lane]} << 32 | low;
  return low >> (8 * (offset % 4)) & numeric::low_bits(width_of(fragment.type));
}

void set_element(Warp& warp, const Fragment& fragment, const RegisterIndex* registers, unsigned lane, unsigned element,
                 u64 bits) {
  const unsigned offset = element * size_of(fragment.type);
  u32& word = (*warp.registers(registers[offset / 4]))[lane];
  word = (offset % 4 == 0 ? 0 : word) | static_cast<u32>(bits << (8 * (offset % 4)));
  if (size_of(fragment.type) == 8) (*warp.registers(registers[offset / 4 + 1]))[lane] = static_cast<u32>(bits >> 32);
}

using Matrix = std::array<double, kMaxElements>;

void gather(Warp& warp, const Fragment& fragment, const RegisterIndex* registers, Matrix& matrix) {
  const u64 kept = fragment.type == ElementType::f32 && fragment.role != Role::accumulator ? ~u64{0x1fff} : ~u64{0};
  for (unsigned element = 0; element < fragment.distinct_elements(); ++element) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const u64 bits = get_element(warp, fragment, registers, lane, element) & kept;
      matrix[fragment.position(lane, element)] =
          is_float(fragment.type) ? decode_float(fragment.type, bits) : decode_integer(fragment.type, bits).to_double();
    }
  }
}

/// For each of D, A, B and C the operands are a constant that holds its Fragment, and then its registers.
/// The immediate is 1 if integer results saturate.
void multiply_and_accumulate(Warp& warp, const Step& step, Mask /*lanes*/) {
  std::array<Fragment, 4> fragments{};
  std::array<Matrix, 4> matrices;
  const RegisterIndex* registers = step.operands.data();
  for (std::size_t index = 0; index < fragments.size(); ++index) {
    fragments[index] = get_lane<Fragment>(warp.registers(*registers++), 0);
    if (index != 0) gather(warp, fragments[index], registers, matrices[index]);
    registers += fragments[index].register_count();
  }
  const auto& [unused, a, b, c] = matrices;
  const Fragment& result = fragments[0];
  const unsigned depth = fragments[1].columns;
  for (unsigned element = 0; element < result.distinct_elements(); ++element) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned position = result.position(lane, element);
      const double* const row = &a[position / result.columns * depth];
      const double* const column = &b[position % result.columns * depth];
      double sum = c[position];
      for (unsigned k = 0; k < depth; ++k)
        sum = result.type == ElementType::f64 ? std::fma(row[k], column[k], sum) : sum + row[k] * column[k];
      if (step.immediate != 0) sum = std::clamp(sum, -0x1p31, 0x1p31 - 1);
      set_element(warp, result, &step.operands[1], lane, element,
                  is_float(result.type) ? encode_float(result.type, sum) : static_cast<u32>(static_cast<s64>(sum)));
    }
  }
}

struct Shape {
  std::uint8_t m = 0;
  std::uint8_t n = 0;
  std::uint8_t k = 0;
};

Shape take_shape(Decoder& decoder) {
  const Decoder::Names names{"m16n8k4", "m16n8k8",   "m16n8k16", "m16n8k32", "m8n8k4",
                             "m8n8k16", "m16n16k16", "m8n32k16", "m32n8k16", "m16n16k8"};
  const std::string_view name = std::data(names)[decoder.require_one_of(names)];
  const auto size = [&](char axis) {
    return static_cast<std::uint8_t>(std::stoi(std::string(name.substr(name.find(axis) + 1))));
  };
  return {size('m'), size('n'), size('k')};
}

std::vector<ElementType> take_types(Decoder& decoder) {
  using enum ElementType;
  constexpr std::array kTypes{f16, bf16, f32, f32, f64, i32, i8, u8, e4m3, e5m2};
  std::vector<ElementType> types;
  while (const auto position =
             decoder.take_one_of({"f16", "bf16", "tf32", "f32", "f64", "s32", "s8", "u8", "e4m3", "e5m2"}))
    types.push_back(kTypes.at(*position));
  return types;
}

/// Matrix 0 is A, 1 is B, and any other an accumulator.
Fragment fragment_of(Decoder& decoder, const Shape& shape, unsigned matrix, ElementType type) {
  const Fragment fragment{type, static_cast<Role>(std::min(matrix, 2U)), matrix == 1 ? shape.n : shape.m,
                          matrix > 1 ? shape.n : shape.k};
  if (fragment.register_count() == 0 || (matrix > 1 && size_of(type) < 2)) decoder.lacks();  // As for Volta's m8n8k4.
  return fragment;
}

std::vector<RegisterIndex> registers_of(Decoder& decoder, std::size_t index, const Fragment& fragment,
                                        bool is_written) {
  const Type type = fragment.type == ElementType::f64 ? type_of<double>() : type_of<u32>();
  std::vector<RegisterIndex> registers;
  for (const Operand& item : decoder.items(index)) {
    registers.push_back(is_written ? decoder.destination(item, type) : decoder.source(item, type));
    if (type.size == 8) registers.push_back(registers.back() + 1);
  }
  if (registers.size() < fragment.register_count()) decoder.lacks();
  return registers;
}

void decode_matrix_multiply(Decoder& decoder) {
  const Shape shape = take_shape(decoder);
  // wmma's layouts say only how the fragments were loaded. mma's must be these.
  const bool is_wmma = decoder.opcode() == "wmma";
  const unsigned a_layout = decoder.require_one_of({"row", "col"});
  if (const unsigned b_layout = decoder.require_one_of({"row", "col"}); !is_wmma && (a_layout != 0 || b_layout != 1))
    decoder.lacks();
  decoder.take("rn");
  std::vector<ElementType> types = take_types(decoder);
  if (is_wmma && types.size() == 2) types.insert(types.begin() + 1, 2, ElementType::f16);
  if (types.size() != 4) decoder.lacks();

  std::vector<RegisterIndex> operands;
  for (std::size_t index = 0; index < types.size(); ++index) {
    const Fragment fragment = fragment_of(decoder, shape, static_cast<unsigned>(index - 1), types[index]);
    const std::vector<RegisterIndex> registers = registers_of(decoder, index, fragment, index == 0);
    operands.push_back(decoder.constant(std::bit_cast<u32>(fragment)));
    operands.insert(operands.end(), registers.begin(), registers.begin() + fragment.register_count());
  }
  emit_warp_wide(decoder, Opcode::matrix, multiply_and_accumulate, std::move(operands)).immediate =
      types[0] == ElementType::i32 && decoder.take("satfinite") ? 1 : 0;
}

/// wmma.load and wmma.store. The operands are a constant that holds the Fragment, the stride, and the registers.
void transfer_fragment(Warp& warp, const Step& step, Mask lanes) {
  const auto fragment = get_lane<Fragment>(warp.operand(step, 0), 0);
  const VectorRegister strides = *warp.operand(step, 1);
  const std::span<const RegisterIndex> registers = std::span(step.operands).subspan(2);
  const Addresses bases = addresses_of(warp, step);
  const unsigned size = step.access.size;
  for (unsigned element = 0; element < registers.size() * 4 / size; ++element) {
    Addresses addresses;
    std::array<std::uint8_t, kWarpSize * sizeof(u64)> values{};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned position = fragment.position(lane, element % fragment.distinct_elements());
      u64 major = position / fragment.columns;
      u64 minor = position % fragment.columns;
      if (step.immediate != 0) std::swap(major, minor);
      addresses[lane] = bases[lane] + (major * strides[lane] + minor) * size;
      store_element(fragment.type, values.data(), lane, get_element(warp, fragment, registers.data(), lane, element));
    }
    if (step.opcode == Opcode::store) {
      write_lanes(warp, step.access, addresses, lanes, values.data());
      continue;
    }
    const Pointers pointers = locate_for_reading(warp, step.access, addresses, lanes);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      set_element(warp, fragment, registers.data(), lane, element, load_element(fragment.type, pointers[lane], 0));
  }
  warp.note_converged(lanes);
}

void decode_wmma(Decoder& decoder) {
  if (decoder.take("mma")) return decode_matrix_multiply(decoder);
  const bool stores = decoder.require_one_of({"load", "store"}) != 0;
  const unsigned matrix = decoder.require_one_of({"a", "b", "c", "d"});
  const bool transposes = (decoder.require_one_of({"row", "col"}) != 0) != (matrix == 1);
  const Shape shape = take_shape(decoder);
  const std::vector<ElementType> types = take_types(decoder);
  if (types.size() != 1) decoder.lacks();
  const Fragment fragment = fragment_of(decoder, shape, matrix, types[0]);
  Access access = take_access(decoder);
  access.size = static_cast<std::uint8_t>(size_of(fragment.type));
  const AddressOperand address = decoder.address(stores ? 0 : 1, access.space);

  const RegisterIndex stride = decoder.operand_count() > 2
                                   ? decoder.source(2, type_of<u32>())
                                   : decoder.constant(transposes ? fragment.rows : fragment.columns);
  std::vector<RegisterIndex> operands = registers_of(decoder, stores ? 1 : 0, fragment, !stores);
  operands.insert(operands.begin(), {decoder.constant(std::bit_cast<u32>(fragment)), stride});
  const Opcode opcode = stores ? Opcode::store : Opcode::load;
  emit_warp_wide(decoder, opcode, transfer_fragment, std::move(operands), access, address).immediate = transposes;
}

/// An 8 x 8 matrix of 16-bit elements is one register, whose bytes are its rows in order.
VectorRegister transposed(const VectorRegister& reg) {
  using Halves = std::array<std::uint16_t, 64>;
  const auto elements = std::bit_cast<Halves>(reg);
  Halves result{};
  for (unsigned index = 0; index < result.size(); ++index) result[index] = elements[index % 8 * 8 + index / 8];
  return std::bit_cast<VectorRegister>(result);
}

/// ldmatrix and stmatrix. Each of the first lanes gives the address of one row.
void transfer_tiles(Warp& warp, const Step& step, Mask lanes) {
  const Addresses addresses = addresses_of(warp, step);
  const std::size_t count = step.operands.size();
  const Mask rows = count == 4 ? kAllLanes : bit_of(8 * static_cast<unsigned>(count)) - 1;
  const auto oriented = [&](const VectorRegister& reg) { return step.immediate != 0 ? transposed(reg) : reg; };
  std::array<VectorRegister, 4> tiles{};
  auto* const bytes = reinterpret_cast<std::uint8_t*>(tiles.data());
  if (step.opcode == Opcode::store) {
    for (std::size_t tile = 0; tile < count; ++tile) tiles[tile] = oriented(*warp.operand(step, tile));
    write_lanes(warp, step.access, addresses, rows, bytes);
  } else {
    const Pointers pointers = locate_for_reading(warp, step.access, addresses, rows);
    for_each_lane(rows, [&](unsigned lane) { std::memcpy(bytes + 16 * lane, pointers[lane], 16); });
    for (std::size_t tile = 0; tile < count; ++tile) *warp.operand(step, tile) = oriented(tiles[tile]);
  }
  warp.note_converged(lanes);
}

void decode_tile_transfer(Decoder& decoder) {
  const bool stores = decoder.opcode() == "stmatrix";
  decoder.require_one_of({"m8n8"});
  decoder.require_one_of({"b16"});
  Access access = take_access(decoder);
  access.size = 16;
  const AddressOperand address = decoder.address(stores ? 0 : 1, access.space);
  std::vector<RegisterIndex> registers;
  for (const Operand& item : decoder.items(stores ? 1 : 0, 1U << decoder.require_one_of({"x1", "x2", "x4"}))) {
    registers.push_back(stores ? decoder.source(item, type_of<u32>()) : decoder.destination(item, type_of<u32>()));
  }
  const Opcode opcode = stores ? Opcode::store : Opcode::load;
  emit_warp_wide(decoder, opcode, transfer_tiles, std::move(registers), access, address).immediate =
      decoder.take("trans");
}

void decode_transpose(Decoder& decoder) {
  for (const std::string_view modifier : {"m8n8", "trans", "b16"}) decoder.require_one_of({modifier});
  const auto transpose = [](Warp& warp, const Step& step, Mask /*lanes*/) {
    *warp.operand(step, 0) = transposed(*warp.operand(step, 1));
  };
  emit_warp_wide(decoder, Opcode::matrix, transpose,
                 {decoder.destination(0, type_of<u32>()), decoder.source(1, type_of<u32>())});
}

}  // namespace

Instructions matrix_instructions() {
  return {{"mma", decode_matrix_multiply},
          {"wmma", decode_wmma},
          {"ldmatrix stmatrix", decode_tile_transfer},
          {"movmatrix", decode_transpose}};
}

}  // namespace cubin::emulator
