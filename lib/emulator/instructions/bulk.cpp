// cp.async.bulk and cp.reduce.async.bulk: copies and reductions of a range of bytes, or of a box of a tensor
// (tile.hpp).
//
// Each is carried out as soon as it is issued, 32 pieces at a time. The race detector then finds any access that comes
// before the wait for it. Without one, what a copy has brought to shared memory is poison until the wait.
#include <cmath>

#include "emulator/instructions/instructions.hpp"
#include "emulator/tile.hpp"
#include "numeric/type_names.hpp"

namespace cubin::emulator {
namespace {

/// What the modifiers of a bulk copy say. It is the step's immediate.
struct BulkForm {
  enum class Route : std::uint8_t { load, multicast, store, between_blocks };

  Route route = Route::load;
  std::uint8_t axes = 0;  ///< 0 for a range of bytes.
  AtomicOperation operation = AtomicOperation::none;
  numeric::ElementType type{};  ///< For the reduction of a range.
};

/// A bulk copy's step has these operands. Its address is the destination. A tensor is given by the address of its map.
enum BulkOperand : std::uint8_t { kBulkSource, kBulkSize, kBulkMbarrier, kBulkBlocks, kBulkCorner };

/// To nearest, with ties to even.
u32 rounded_to_tf32(u32 bits) {
  constexpr u32 kDropped = 0x1fff;
  constexpr u32 kNan = 0x7fff'e000;
  return std::isnan(std::bit_cast<float>(bits)) ? kNan : (bits + kDropped / 2 + (bits >> 13 & 1)) & ~kDropped;
}

bool can_reduce(const Reduction& reduction) {
  using enum numeric::ElementType;
  const auto is_among = [&](std::initializer_list<numeric::ElementType> types) {
    return std::find(types.begin(), types.end(), reduction.type) != types.end();
  };
  switch (reduction.operation) {
    case AtomicOperation::add: return is_among({u32, i32, u64, f16, bf16, f32, f64});
    case AtomicOperation::min:
    case AtomicOperation::max: return is_among({u32, i32, u64, i64, f16, bf16});
    case AtomicOperation::inc:
    case AtomicOperation::dec: return reduction.type == u32;
    default: return is_among({u32, i32, u64, i64});
  }
}

Addresses advanced(Addresses addresses, u64 bytes) {
  for (unsigned piece = 0; piece < kWarpSize; ++piece) addresses.set(piece, addresses[piece] + bytes);
  return addresses;
}

/// Some bytes of each piece of a payload, as the access to just those bytes has them.
struct PieceSlice {
  unsigned size;
  unsigned offset;
};

void copy_slices(Payload& to, PieceSlice to_slice, const Payload& from, PieceSlice from_slice, Mask pieces) {
  const unsigned size = std::min(to_slice.size, from_slice.size);
  for_each_lane(pieces, [&](unsigned piece) {
    const unsigned source = piece * from_slice.size + from_slice.offset;
    const unsigned destination = piece * to_slice.size + to_slice.offset;
    std::memcpy(&to.values[destination], &from.values[source], size);
    if ((from.unset_lanes & bit_of(piece)) == 0) return;
    const std::span bits(&from.unset[source], size);
    if (std::any_of(bits.begin(), bits.end(), std::identity()))
      to.add_unset(piece, destination, bits, from.sources[piece]);
  });
}

/// One lane's copy.
class BulkCopy {
 public:
  BulkCopy(Warp& warp, const Step& step, unsigned lane, u64 destination)
      : warp_(warp),
        step_(step),
        lane_(lane),
        form_(std::bit_cast<BulkForm>(step.immediate)),
        source_(get_lane<u64>(warp.operand(step, kBulkSource), lane)),
        destination_(destination),
        reduction_{form_.operation, form_.type},
        reads_{warp.block().number_copy(), Engine::bulk_source, std::nullopt, bit_of(lane)},
        writes_{reads_.number, Engine::bulk_destination, std::nullopt, bit_of(lane)} {}

  void run() {
    if (form_.axes != 0) open_tensor();
    if (form_.axes == 0 && operand(kBulkSize) % kPieceBytes != 0)
      fault("asked for a bulk copy of {} bytes, which is not a multiple of 16", operand(kBulkSize));
    if (form_.route == BulkForm::Route::store) return tile_ ? store_box() : copy_range(destination_);
    const u32 destination = in_cluster(static_cast<u32>(destination_));
    const u32 mbarrier = in_cluster(operand(kBulkMbarrier));
    if (form_.route == BulkForm::Route::multicast) return multicast(destination, mbarrier);
    if (rank_in(destination) != rank_in(mbarrier))
      fault("copied to the block of rank {}, with an mbarrier of the block of rank {}", rank_in(destination),
            rank_in(mbarrier));
    deliver(destination, mbarrier);
  }

 private:
  [[nodiscard]] u32 operand(std::size_t index) const { return (*warp_.operand(step_, index))[lane_]; }

  template <typename... Arguments>
  [[noreturn]] void fault(fmt::format_string<const Arguments&...> text, const Arguments&... arguments) const {
    warp_.fault(lane_, formatted(text, arguments...));
  }

  void open_tensor() {
    const bool stores = form_.route == BulkForm::Route::store;
    map_ = read_tensor_map(warp_, lane_, stores ? destination_ : source_);
    if (map_.axes() != form_.axes) fault("used a tensor map of rank {} in a copy of rank {}", map_.axes(), +form_.axes);
    if (map_.interleave_bytes() != 0 && map_.axes() > Tile::kMaxInterleavedAxes)
      unsupported("the CPU device lacks interleaved tensor maps of more than {} axes", Tile::kMaxInterleavedAxes);
    Tile::Corner corner{};
    for (unsigned axis = 0; axis < form_.axes; ++axis) {
      corner[axis] = static_cast<s32>(operand(kBulkCorner + axis));
      if (stores && corner[axis] < 0)
        fault("stored a box at coordinate {}; only a load's may be negative", corner[axis]);
    }
    tile_.emplace(map_, corner);
    if (s64{corner[0]} * tile_->unit() % kPieceBytes != 0) {
      fault("copied a box from element {} of its rows, which is misaligned: it must be a multiple of 16 bytes",
            corner[0]);
    }
    if (const u32 shared = static_cast<u32>(stores ? source_ : destination_); shared % Tile::kSharedAlignment != 0) {
      const SharedVariable& variable = warp_.block().info().shared_variable_near(with_rank(shared, 0));
      fault("copied a box at offset {} of {}, which is misaligned: it must be a multiple of 128{}",
            variable.offset_of(with_rank(shared, 0)), name_of(variable),
            advice_on_alignment(variable.address, Tile::kSharedAlignment));
    }
    if (tile_->bytes() > warp_.block().info().shared_bytes)
      fault("copied a box of {} bytes, which is more than the block's shared memory", tile_->bytes());
    reduction_ = {form_.operation, map_.element_type(), map_.flushes_subnormals()};
    if (form_.operation != AtomicOperation::none && !can_reduce(reduction_))
      fault("used a tensor map of {}, which this reduction does not take", name_of(reduction_.type));
  }

  /// An address for .shared::cta may leave out the block's rank.
  [[nodiscard]] u32 in_cluster(u32 address) const {
    return step_.access.spans_cluster || rank_in(address) != 0 ? address : address + warp_.block().info().window();
  }

  /// Each block in the mask gets the bytes at the same place, and counts them at its own mbarrier.
  void multicast(u32 destination, u32 mbarrier) {
    const u32 ranks = operand(kBulkBlocks) & 0xffff;
    if (const u32 blocks = warp_.block().info().cluster_blocks; ranks >> blocks != 0)
      fault("multicast with the mask {:#x}, but its cluster has {}", ranks, counted(blocks, "block"));
    for_each_lane(ranks, [&](unsigned rank) { deliver(with_rank(destination, rank), with_rank(mbarrier, rank)); });
  }

  /// Copies to one block's shared memory, and counts the bytes at an mbarrier there.
  void deliver(u32 destination, u32 mbarrier) {
    const u32 bytes = tile_ ? static_cast<u32>(tile_->bytes()) : operand(kBulkSize);
    reads_ = writes_ = {reads_.number, Engine::mbarrier, mbarrier, bit_of(lane_), bytes};
    tile_ ? load_box(destination) : copy_range(destination);
    warp_.block().notify(&Observer::on_copies_complete, warp_.actor(bit_of(lane_)), writes_);
    complete_at_mbarrier(warp_, bit_of(lane_), Addresses::all(mbarrier), 0, bytes,
                         /*releases=*/rank_in(mbarrier) != warp_.block().info().rank);
    if (!warp_.block().is_observed() && form_.operation == AtomicOperation::none && (!tile_ || tile_->is_dense()) &&
        bytes != 0) {
      Block& owner = warp_.block().cluster().blocks()[rank_in(destination)];
      const std::span copied(owner.shared().values() + owner.info().shared_offset(destination), bytes);
      owner.incoming().withhold(owner.info().shared_offset(mbarrier), copied, owner.poisoner());
    }
  }

  void copy_range(u64 destination) {
    for_each_batch(operand(kBulkSize), [&](u32 offset, Mask pieces) {
      Payload payload;
      read(pieces_from(source_ + offset), pieces, kPieceBytes, payload);
      write(pieces_from(destination + offset), pieces, kPieceBytes, payload);
    });
  }

  void load_box(u32 destination) {
    const u32 fill = map_.get(TensorMap::Field::fills_with_nan) != 0 ? kUndefinedWord : 0;
    tile_->for_each_batch(destination, [&](const Tile::Batch& batch) {
      Payload payload;
      change_words(payload, batch.pieces & ~batch.whole, kPieceBytes, [fill](u32 /*old*/) { return fill; });
      read_tensor(batch.in_tensor, batch.whole, kPieceBytes, payload);
      for (unsigned offset = 0; batch.ragged != 0 && offset < tile_->ragged_bytes(); offset += tile_->unit()) {
        Payload elements;
        read_tensor(advanced(batch.in_tensor, offset), batch.ragged, tile_->unit(), elements);
        copy_slices(payload, {kPieceBytes, offset}, elements, {tile_->unit(), 0}, batch.ragged);
      }
      write(batch.in_shared, batch.pieces, kPieceBytes, payload);
    });
  }

  /// Unlike a load, a store does not stop within a piece: an H200 writes all of the one in which a row ends.
  void store_box() {
    tile_->for_each_batch(static_cast<u32>(source_), [&](const Tile::Batch& batch) {
      Payload payload;
      read(batch.in_shared, batch.whole | batch.ragged, kPieceBytes, payload);
      write(batch.in_tensor, batch.whole | batch.ragged, kPieceBytes, payload);
    });
  }

  void read_tensor(const Addresses& addresses, Mask pieces, unsigned size, Payload& payload) {
    read(addresses, pieces, static_cast<std::uint8_t>(size), payload);
    if (map_.is_tf32()) change_words(payload, pieces, size, rounded_to_tf32);
  }

  template <typename Change>
  static void change_words(Payload& payload, Mask pieces, unsigned size, const Change& change) {
    for_each_lane(pieces, [&](unsigned piece) {
      for (unsigned at = piece * size; at < (piece + 1) * size; at += sizeof(u32)) {
        u32 word = 0;
        std::memcpy(&word, &payload.values[at], sizeof word);
        word = change(word);
        std::memcpy(&payload.values[at], &word, sizeof word);
      }
    });
  }

  void read(const Addresses& addresses, Mask pieces, std::uint8_t size, Payload& payload) {
    const bool is_global = form_.route == BulkForm::Route::load || form_.route == BulkForm::Route::multicast;
    read_lanes(warp_, {is_global ? Space::global : Space::shared, size}, addresses, pieces, payload, &reads_);
  }

  void write(const Addresses& addresses, Mask pieces, std::uint8_t size, const Payload& payload) {
    Access access = step_.access;
    access.size = size;
    access.proxy = Proxy::async;
    if (form_.operation == AtomicOperation::none)
      return write_lanes(warp_, access, addresses, pieces, payload, &writes_);
    reduce_lanes(warp_, access, reduction_, addresses, pieces, payload, &writes_);
  }

  Warp& warp_;
  const Step& step_;
  const unsigned lane_;
  const BulkForm form_;
  const u64 source_;
  const u64 destination_;
  Reduction reduction_;
  AsyncCopy reads_;
  AsyncCopy writes_;
  TensorMap map_;
  std::optional<Tile> tile_;
};

void copy_in_bulk(Warp& warp, const Step& step, Mask lanes) {
  const Addresses destinations = addresses_of(warp, step);
  warp.scheduler().order_lanes(lanes, [&](unsigned lane) { BulkCopy(warp, step, lane, destinations[lane]).run(); });
}

void commit_bulk_copies(Warp& warp, const Step& /*step*/, Mask lanes) {
  for (const Engine engine : {Engine::bulk_source, Engine::bulk_destination})
    commit_group(warp, lanes, engine, warp.block().copies_issued());
}

template <Engine kEngine>
void wait_for_bulk_copies(Warp& warp, const Step& step, Mask lanes) {
  wait_for_groups(warp, lanes, kEngine, step.immediate);
}

void decode_bulk_wait(Decoder& decoder) {
  const auto kept = static_cast<u32>(decoder.immediate(0));
  decoder.emit(Opcode::async, wait_for_bulk_copies<Engine::bulk_source>).immediate = kept;
  if (!decoder.take("read"))
    decoder.emit(Opcode::async, wait_for_bulk_copies<Engine::bulk_destination>).immediate = kept;
}

BulkForm take_bulk_form(Decoder& decoder, bool reduces) {
  using Route = BulkForm::Route;
  BulkForm form;
  if (decoder.take("tensor")) {
    form.axes = static_cast<std::uint8_t>(1 + decoder.require_one_of({"1d", "2d", "3d", "4d", "5d"}));
    decoder.take("tile");
  }
  decoder.take("cta_group::1");
  const bool to_global = decoder.require_one_of({"global", "shared::cta", "shared::cluster", "shared"}) == 0;
  const bool from_global = decoder.require_one_of({"global", "shared::cta", "shared"}) == 0;
  decoder.require_one_of({to_global ? "bulk_group" : "mbarrier::complete_tx::bytes"});
  if (to_global == from_global && (to_global || form.axes != 0)) decoder.lacks();
  form.route = to_global ? Route::store : from_global ? Route::load : Route::between_blocks;
  if (from_global && decoder.take("multicast::cluster")) form.route = Route::multicast;
  if (!reduces) return form;

  if (from_global) decoder.lacks();
  form.operation =
      static_cast<AtomicOperation>(decoder.require_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec"}));
  decoder.take("noftz");
  if (form.axes == 0) form.type = element_of(decoder, decoder.take_type());
  if (form.axes == 0 && !can_reduce({form.operation, form.type})) decoder.lacks();
  return form;
}

/// Moves a tensor's coordinates from its operand, `[map, {x, y}]`, to the step's.
void take_corner(Decoder& decoder, Operand& tensor, unsigned axes, std::vector<RegisterIndex>& operands) {
  const std::vector<Operand> items = std::exchange(tensor.items, {});
  const bool has_braces = items.size() == 1 && items.front().kind == Operand::Kind::vector;
  const std::vector<Operand>& corner = has_braces ? items.front().items : items;
  if (corner.size() != axes) decoder.malformed(formatted("it takes {}", counted(axes, "coordinate")));
  for (const Operand& coordinate : corner) operands.push_back(decoder.source(coordinate, type_of<s32>()));
}

}  // namespace

void decode_bulk(Decoder& decoder) {
  if (decoder.take("commit_group")) return static_cast<void>(decoder.emit(Opcode::async, commit_bulk_copies));
  if (decoder.take("wait_group")) return decode_bulk_wait(decoder);
  if (decoder.take("prefetch")) return decoder.ignore_rest();  // It only warms a cache, in any mode.
  for (const std::string_view mode : {"im2col", "tile::"}) {
    if (decoder.take_starting_with(mode)) decoder.lacks();
  }
  const bool spans_cluster = decoder.has("shared::cluster");
  const BulkForm form = take_bulk_form(decoder, decoder.take("reduce"));
  const bool stores = form.route == BulkForm::Route::store;

  std::vector<RegisterIndex> operands(kBulkCorner, decoder.constant(0));
  Operand destination = decoder.operand(0);
  Operand source = decoder.operand(1);
  std::size_t next = 2;
  if (form.axes != 0) take_corner(decoder, stores ? destination : source, form.axes, operands);
  if (form.axes == 0) operands[kBulkSize] = decoder.source(next++, type_of<u32>());
  operands[kBulkSource] = computed_address(decoder, source);
  if (!stores) operands[kBulkMbarrier] = computed_address(decoder, decoder.operand(next++));
  if (form.route == BulkForm::Route::multicast) operands[kBulkBlocks] = decoder.source(next++, type_named("b16"));
  take_cache_hints(decoder, next);

  Access access{stores ? Space::global : Space::shared};
  access.spans_cluster = spans_cluster;
  if (form.operation != AtomicOperation::none) {
    access.is_strong = true;
    access.purpose = Purpose::reduction;
  }
  Space space = access.space;
  access.proxy = stores && form.axes != 0 ? Proxy::tensor_map : Proxy::async;
  Step& step = decoder.emit(Opcode::async, copy_in_bulk, operands, access, decoder.address(destination, space));
  step.immediate = std::bit_cast<u32>(form);
  step.sources = operands;
  step.reads(operands[kBulkSource] + 1);
}

}  // namespace cubin::emulator
