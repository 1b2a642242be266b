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

/// `file` is all of the warp's registers, and `registers` lists the fragment's, one for each word.
u64 get_element(const VectorRegister* file, const Fragment& fragment, const RegisterIndex* registers, unsigned lane,
                unsigned element) {
  const unsigned offset = element * size_of(fragment.type);
  const u64 low = file[registers[offset / 4]][lane];
  if (size_of(fragment.type) == 8) return u64{file[registers[offset / 4 + 1]][lane]} << 32 | low;
  return low >> (8 * (offset % 4)) & numeric::low_bits(width_of(fragment.type));
}

void set_element(VectorRegister* file, const Fragment& fragment, const RegisterIndex* registers, unsigned lane,
                 unsigned element, u64 bits) {
  const unsigned offset = element * size_of(fragment.type);
  u32& word = file[registers[offset / 4]][lane];
  word = (offset % 4 == 0 ? 0 : word) | static_cast<u32>(bits << (8 * (offset % 4)));
  if (size_of(fragment.type) == 8) file[registers[offset / 4 + 1]][lane] = static_cast<u32>(bits >> 32);
}

using Matrix = std::array<double, kMaxElements>;

void gather(Warp& warp, const Fragment& fragment, const RegisterIndex* registers, Matrix& matrix) {
  const u64 kept = fragment.type == ElementType::f32 && fragment.role != Role::accumulator ? ~u64{0x1fff} : ~u64{0};
  for (unsigned element = 0; element < fragment.distinct_elements(); ++element) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const u64 bits = get_element(warp.registers(0), fragment, registers, lane, element) & kept;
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
      set_element(warp.registers(0), result, &step.operands[1], lane, element,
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
  std::vector<RegisterIndex> results;
  std::vector<RegisterIndex> sources;
  for (std::size_t index = 0; index < types.size(); ++index) {
    const Fragment fragment = fragment_of(decoder, shape, static_cast<unsigned>(index - 1), types[index]);
    std::vector<RegisterIndex> registers = registers_of(decoder, index, fragment, index == 0);
    registers.resize(fragment.register_count());
    operands.push_back(decoder.constant(std::bit_cast<u32>(fragment)));
    for (std::vector<RegisterIndex>* list : {&operands, index == 0 ? &results : &sources})
      list->insert(list->end(), registers.begin(), registers.end());
  }
  if (size_of(types[0]) == 2) decoder.set_spread(Spread::halves);
  Step& step = emit_warp_wide(decoder, Opcode::matrix, multiply_and_accumulate, std::move(operands));
  step.immediate = types[0] == ElementType::i32 && decoder.take("satfinite") ? 1 : 0;
  step.results = std::move(results);
  step.sources = std::move(sources);
}

/// A GPU moves a fragment's rows in pieces of up to 16 bytes, so each row must be aligned to that.
void check_rows(Warp& warp, const Step& step, const Fragment& fragment, u64 base, u64 stride) {
  const u64 size = step.access.size;
  const u64 alignment = std::min<u64>(16, size * (step.immediate != 0 ? fragment.rows : fragment.columns));
  if (stride * size % alignment != 0) {
    warp.fault(
        0, formatted("gave wmma a stride of {}, or {} bytes, which is misaligned: it must be a multiple of {} bytes",
                     counted(stride, "element"), stride * size, alignment));
  }
  if (base % alignment != 0)
    warp.fault(0, formatted("gave wmma a matrix that is misaligned: its address is not a multiple of {}", alignment));
}

/// wmma.load and wmma.store. The operands are a constant that holds the Fragment, the stride, and the registers.
void transfer_fragment(Warp& warp, const Step& step, Mask lanes) {
  const auto fragment = get_lane<Fragment>(warp.operand(step, 0), 0);
  const VectorRegister strides = *warp.operand(step, 1);
  const std::span<const RegisterIndex> registers = std::span(step.operands).subspan(2);
  const Addresses bases = addresses_of(warp, step);
  check_rows(warp, step, fragment, bases[0], strides[0]);
  const unsigned size = step.access.size;
  for (unsigned element = 0; element < registers.size() * 4 / size; ++element) {
    Addresses addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned position = fragment.position(lane, element % fragment.distinct_elements());
      u64 major = position / fragment.columns;
      u64 minor = position % fragment.columns;
      if (step.immediate != 0) std::swap(major, minor);
      addresses.set(lane, bases[lane] + (major * strides[lane] + minor) * size);
    }
    Payload payload;
    if (step.opcode == Opcode::store) {
      from_registers(warp, step, lanes, payload, [&](const VectorRegister* file, std::uint8_t* bytes) {
        for (unsigned lane = 0; lane < kWarpSize; ++lane)
          store_element(fragment.type, bytes, lane, get_element(file, fragment, registers.data(), lane, element));
      });
      write_lanes(warp, step.access, addresses, lanes, payload);
      continue;
    }
    read_lanes(warp, step.access, addresses, lanes, payload);
    to_registers(warp, step, lanes, payload, [&](VectorRegister* file, const std::uint8_t* bytes) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        set_element(file, fragment, registers.data(), lane, element, load_element(fragment.type, bytes, lane));
    });
  }
  warp.note_converged(step, lanes);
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
  const std::vector<RegisterIndex> registers = registers_of(decoder, stores ? 1 : 0, fragment, !stores);
  std::vector<RegisterIndex> operands{decoder.constant(std::bit_cast<u32>(fragment)), stride};
  operands.insert(operands.end(), registers.begin(), registers.end());
  Step& step = emit_warp_wide(decoder, stores ? Opcode::store : Opcode::load, transfer_fragment, std::move(operands),
                              access, address);
  step.immediate = transposes;
  (stores ? step.sources : step.results) = registers;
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
  for_each_lane(rows, [&](unsigned lane) {
    if (step.access.space_at(addresses[lane]) != Space::shared)
      warp.fault(lane, formatted("gave the address {:#x}, which is not in shared memory", addresses[lane]));
  });
  const auto move_tile = [&](void* to, const void* from) {
    VectorRegister tile;
    std::memcpy(&tile, from, sizeof tile);
    if (step.immediate != 0) tile = transposed(tile);
    std::memcpy(to, &tile, sizeof tile);
  };
  Payload payload;
  if (step.opcode == Opcode::store) {
    from_registers(warp, step, rows, payload, [&](const VectorRegister* file, std::uint8_t* bytes) {
      for (std::size_t tile = 0; tile < count; ++tile)
        move_tile(bytes + tile * sizeof(VectorRegister), &file[step.operands[tile]]);
    });
    write_lanes(warp, step.access, addresses, rows, payload);
  } else {
    read_lanes(warp, step.access, addresses, rows, payload);
    to_registers(warp, step, lanes, payload, [&](VectorRegister* file, const std::uint8_t* bytes) {
      for (std::size_t tile = 0; tile < count; ++tile)
        move_tile(&file[step.operands[tile]], bytes + tile * sizeof(VectorRegister));
    });
  }
  warp.note_converged(step, lanes);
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
  Step& step =
      emit_warp_wide(decoder, stores ? Opcode::store : Opcode::load, transfer_tiles, registers, access, address);
  step.immediate = decoder.take("trans");
  (stores ? step.sources : step.results) = registers;
}

void decode_transpose(Decoder& decoder) {
  for (const std::string_view modifier : {"m8n8", "trans", "b16"}) decoder.require_one_of({modifier});
  const auto transpose = [](Warp& warp, const Step& step, Mask /*lanes*/) {
    *warp.operand(step, 0) = transposed(*warp.operand(step, 1));
  };
  const RegisterIndex result = decoder.destination(0, type_of<u32>());
  const RegisterIndex source = decoder.source(1, type_of<u32>());
  emit_warp_wide(decoder, Opcode::matrix, transpose, {result, source}).writes(result).reads(source);
}

}  // namespace

Instructions matrix_instructions() {
  return {{"mma", decode_matrix_multiply},
          {"wmma", decode_wmma},
          {"ldmatrix stmatrix", decode_tile_transfer},
          {"movmatrix", decode_transpose, Spread::none}};
}

}  // namespace cubin::emulator
