// mma, wmma, ldmatrix, stmatrix and movmatrix.
//
// A fragment is a matrix spread over a warp's registers. One rule gives the layout of all: the matrix is cut into tiles
// of 8 rows, and in each tile four lanes share a row. B is taken as its transpose. PTX leaves wmma's layout open, but
// the GPU follows the same rule.
#include "emulator/instructions/instructions.hpp"
#include "emulator/instructions/tensor_core.hpp"
#include "numeric/layout.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

enum class Role : std::uint8_t { a, b, accumulator };

struct Fragment {
  ElementType type;  ///< tf32 is an f32 that is not an accumulator.
  Role role;
  std::uint8_t rows;
  std::uint8_t columns;

  /// How many elements each lane holds. A wmma fragment may have more, which repeat these.
  [[nodiscard]] unsigned distinct_elements() const { return unsigned{rows} * columns / kWarpSize; }
  [[nodiscard]] unsigned register_count() const { return distinct_elements() * size_of(type) / 4; }

  /// How many elements a lane holds side by side.
  [[nodiscard]] unsigned run() const { return role == Role::accumulator ? 2 : tile_depth(type) / 4; }
  [[nodiscard]] unsigned tiles_down() const { return rows / kTileRows; }
  [[nodiscard]] unsigned tiles_across() const { return columns / (4 * run()); }

  /// The row and the column, in tiles, of a tile of the registers.
  [[nodiscard]] std::pair<unsigned, unsigned> place_of(unsigned tile) const {
    if (role == Role::b) return {tile / tiles_across(), tile % tiles_across()};
    return {tile % tiles_down(), tile / tiles_down()};
  }

  /// Where each lane's element is in a matrix whose rows and columns are so far apart.
  template <typename Offset>
  [[nodiscard]] PerLane<Offset> offsets_of(unsigned element, Offset row_stride, Offset column_stride) const {
    const unsigned length = run();
    const auto [down, across] = place_of(element / length);
    const Offset first = down * kTileRows * row_stride + (4 * length * across + element % length) * column_stride;
    PerLane<Offset> offsets;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      offsets[lane] = first + lane / 4 * row_stride + lane % 4 * length * column_stride;
    return offsets;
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

/// No shape has more tiles down A or B, or more tiles of sums.
constexpr std::size_t kMaxTiles = 4;

void decode_strips(const VectorRegister* file, const Fragment& fragment, const RegisterIndex* registers,
                   std::array<Strip, kMaxTiles>& strips) {
  const std::size_t words = fragment.type == ElementType::f64 ? 2 : 1;
  for (unsigned tile = 0; tile < fragment.register_count() / words; ++tile) {
    const auto [down, across] = fragment.place_of(tile);
    strips[down].decode(fragment.type, &file[registers[tile * words]], across * tile_depth(fragment.type));
  }
}

/// For each of D, A, B and C the operands are a constant that holds its Fragment, and then its registers.
/// The immediate is 1 if integer results saturate.
void multiply_and_accumulate(Warp& warp, const Step& step, Mask /*lanes*/) {
  VectorRegister* const file = warp.registers(0);
  const RegisterIndex* next = step.operands.data();
  const auto take_fragment = [&] {
    const std::pair taken(get_lane<Fragment>(&file[*next], 0), next + 1);
    next += 1 + taken.first.register_count();
    return taken;
  };
  const auto [d, d_registers] = take_fragment();
  const auto [a, a_registers] = take_fragment();
  const auto [b, b_registers] = take_fragment();
  const auto [c, c_registers] = take_fragment();

  std::array<Strip, kMaxTiles> rows;
  std::array<Strip, kMaxTiles> columns;
  decode_strips(file, a, a_registers, rows);
  decode_strips(file, b, b_registers, columns);
  std::array<Sums, kMaxTiles> sums;
  const std::size_t tiles = d.distinct_elements() / 2;
  for (unsigned tile = 0; tile < tiles; ++tile) {
    const auto [down, across] = d.place_of(tile);
    sums[tile].load(c.type, file, &c_registers[std::size_t{tile} * Sums::register_count(c.type)]);
    if (d.type == ElementType::f64) {
      sums[tile].add_fused_products(rows[down], columns[across], a.columns);
    } else {
      sums[tile].add_products(rows[down], columns[across], a.columns);
    }
    if (step.immediate != 0) sums[tile].saturate();
  }
  // D may share any of C's registers.
  for (std::size_t tile = 0; tile < tiles; ++tile)
    sums[tile].store(d.type, file, &d_registers[tile * Sums::register_count(d.type)]);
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
  const bool has_valid_type = matrix > 1 ? size_of(type) > 1 && type != ElementType::bf16 : type != ElementType::i32;
  if (!has_valid_type || fragment.tiles_across() == 0) decoder.lacks();  // As for Volta's m8n8k4.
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

/// The matrix that a wmma.load or wmma.store moves. The step's operands are a constant that holds the Fragment, the
/// stride, and the registers. A line is a row of the fragment or, if the immediate is 1, a column.
struct StoredMatrix {
  StoredMatrix(Warp& warp, const Step& step)
      : fragment(get_lane<Fragment>(warp.operand(step, 0), 0)),
        registers(std::span(step.operands).subspan(2)),
        is_transposed(step.immediate != 0),
        line_bytes(size_of(fragment.type) * (is_transposed ? fragment.rows : fragment.columns)),
        piece_bytes(std::min(line_bytes, kTileRowBytes)),
        bases(addresses_of(warp, step)),
        stride_bytes(u64{(*warp.operand(step, 1))[0]} * size_of(fragment.type)) {
    if (stride_bytes % piece_bytes != 0) {
      warp.fault(
          0, formatted("gave wmma a stride of {}, or {} bytes, which is misaligned: it must be a multiple of {} bytes",
                       counted(stride_bytes / size_of(fragment.type), "element"), stride_bytes, piece_bytes));
    }
    if (bases[0] % piece_bytes != 0) {
      warp.fault(0,
                 formatted("gave wmma a matrix that is misaligned: its address is not a multiple of {}", piece_bytes));
    }
  }

  /// The offset of each lane's element in bytes, if lines are `stride` bytes apart.
  template <typename Offset>
  [[nodiscard]] PerLane<Offset> offsets_of(unsigned element, Offset stride) const {
    const Offset size = size_of(fragment.type);
    return fragment.offsets_of(element, is_transposed ? size : stride, is_transposed ? stride : size);
  }

  Fragment fragment;
  std::span<const RegisterIndex> registers;
  bool is_transposed;
  unsigned line_bytes;
  unsigned piece_bytes;  ///< A GPU moves lines in pieces of up to 16 bytes, so each must be aligned to that.
  Addresses bases;
  u64 stride_bytes;
};

/// Reads the whole matrix into one payload, with no gaps between its lines.
void read_matrix(Warp& warp, Access access, const StoredMatrix& matrix, Payload& whole) {
  access.size = static_cast<std::uint8_t>(matrix.piece_bytes);
  const unsigned bytes = matrix.fragment.register_count() * unsigned{sizeof(VectorRegister)};
  const int line_shift = std::countr_zero(matrix.line_bytes);
  for (unsigned done = 0; done < bytes; done += kWarpSize * access.size) {
    Addresses addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned offset = done + lane * access.size;
      addresses.set(
          lane, matrix.bases[lane] + (offset >> line_shift) * matrix.stride_bytes + (offset & (matrix.line_bytes - 1)));
    }
    const unsigned pieces = std::min((bytes - done) / access.size, kWarpSize);
    Payload part;
    read_lanes(warp, access, addresses, kAllLanes >> (kWarpSize - pieces), part);
    std::copy_n(part.values.begin(), pieces * access.size, &whole.values[done]);
    for_each_lane(part.unset_lanes, [&](unsigned lane) {
      const std::size_t offset = std::size_t{lane} * access.size;
      whole.add_unset(lane, done + offset, {&part.unset[offset], access.size}, part.sources[lane]);
    });
  }
}

/// Deals out what read_matrix has read. `Unit` is as much of a register as lies together in memory.
template <typename Unit>
void deal_matrix(const StoredMatrix& matrix, const std::uint8_t* bytes, VectorRegister* file) {
  const unsigned size = size_of(matrix.fragment.type);
  const unsigned distinct = matrix.fragment.register_count();
  for (unsigned index = 0; index < distinct; ++index) {
    VectorRegister words{};
    for (unsigned within = 0; within < 4; within += sizeof(Unit)) {
      const unsigned byte = 4 * index + within;
      const VectorRegister offsets = matrix.offsets_of(byte / size, matrix.line_bytes);
      const std::uint8_t* const first = bytes + byte % size;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        Unit unit;
        std::memcpy(&unit, first + offsets[lane], sizeof unit);
        words[lane] |= u32{unit} << 8 * within;
      }
    }
    for (std::size_t repeat = index; repeat < matrix.registers.size(); repeat += distinct)
      file[matrix.registers[repeat]] = words;
  }
}

/// deal_matrix for A or B of 16-bit elements, whose tiles have a row in each of eight lines.
void deal_tiles(const StoredMatrix& matrix, const std::uint8_t* bytes, VectorRegister* file) {
  const unsigned distinct = matrix.fragment.register_count();
  for (unsigned index = 0; index < distinct; ++index) {
    auto [line, piece] = matrix.fragment.place_of(index);
    if (matrix.is_transposed) std::swap(line, piece);
    const std::uint8_t* const first = bytes + line * kTileRows * matrix.line_bytes + piece * kTileRowBytes;
    VectorRegister tile;
    for (unsigned row = 0; row < kTileRows; ++row)
      std::memcpy(&tile[4 * row], first + row * matrix.line_bytes, kTileRowBytes);
    if (matrix.is_transposed) tile = transposed(tile);
    for (std::size_t repeat = index; repeat < matrix.registers.size(); repeat += distinct)
      file[matrix.registers[repeat]] = tile;
  }
}

void load_fragment(Warp& warp, const Step& step, Mask lanes) {
  const StoredMatrix matrix(warp, step);
  Payload payload;
  read_matrix(warp, step.access, matrix, payload);
  to_registers(warp, step, lanes, payload, [&](VectorRegister* file, const std::uint8_t* bytes) {
    if (matrix.fragment.role != Role::accumulator && step.access.size == 2) return deal_tiles(matrix, bytes, file);
    if (!matrix.is_transposed || step.access.size >= 4) return deal_matrix<u32>(matrix, bytes, file);
    if (step.access.size == 2) return deal_matrix<std::uint16_t>(matrix, bytes, file);
    deal_matrix<std::uint8_t>(matrix, bytes, file);
  });
  warp.note_converged(step, lanes);
}

void store_fragment(Warp& warp, const Step& step, Mask lanes) {
  const StoredMatrix matrix(warp, step);
  const Fragment& fragment = matrix.fragment;
  for (unsigned element = 0; element < fragment.distinct_elements(); ++element) {
    const PerLane<u64> offsets = matrix.offsets_of(element, matrix.stride_bytes);
    Addresses addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses.set(lane, matrix.bases[lane] + offsets[lane]);
    Payload payload;
    from_registers(warp, step, lanes, payload, [&](const VectorRegister* file, std::uint8_t* bytes) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        store_element(fragment.type, bytes, lane, get_element(file, fragment, matrix.registers.data(), lane, element));
    });
    write_lanes(warp, step.access, addresses, lanes, payload);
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
  if (fragment.register_count() * sizeof(VectorRegister) > sizeof(Payload::Buffer)) decoder.lacks();
  Access access = take_access(decoder);
  access.size = static_cast<std::uint8_t>(size_of(fragment.type));
  const AddressOperand address = decoder.address(stores ? 0 : 1, access.space);

  const RegisterIndex stride = decoder.operand_count() > 2
                                   ? decoder.source(2, type_of<u32>())
                                   : decoder.constant(transposes ? fragment.rows : fragment.columns);
  const std::vector<RegisterIndex> registers = registers_of(decoder, stores ? 1 : 0, fragment, !stores);
  std::vector<RegisterIndex> operands{decoder.constant(std::bit_cast<u32>(fragment)), stride};
  operands.insert(operands.end(), registers.begin(), registers.end());
  Step& step = emit_warp_wide(decoder, stores ? Opcode::store : Opcode::load, stores ? store_fragment : load_fragment,
                              std::move(operands), access, address);
  step.immediate = transposes;
  (stores ? step.sources : step.results) = registers;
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
