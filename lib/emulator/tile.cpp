#include "emulator/tile.hpp"

#include "emulator/payload.hpp"

namespace cubin::emulator {

Tile::Tile(const TensorMap& map, const Corner& corner)
    : address_(map.get(TensorMap::Field::address)),
      axis_count_(map.axes()),
      unit_(std::max<unsigned>(map.interleave_bytes(), size_of(map.element_type()))),
      swizzle_(map.swizzle_bytes()) {
  using Field = TensorMap::Field;
  const bool is_interleaved = map.interleave_bytes() != 0;
  for (unsigned axis = 0; axis < axis_count_; ++axis) {
    const std::uint64_t step = axis != 0 || is_interleaved ? map.get(Field::element_stride, axis) : 1;
    axes_[axis] = {.first = corner[axis],
                   .step = static_cast<std::int64_t>(step),
                   .count = is_interleaved && axis == 1 ? 1 : (map.get(Field::box, axis) + step - 1) / step,
                   .size = map.get(Field::size, axis),
                   .stride = axis != 0 ? map.get(Field::stride, axis - 1) : unit_};
    if (axis != 0) rows_ *= axes_[axis].count;
  }
  row_bytes_ = static_cast<std::uint32_t>(axes_[0].count * unit_);
  pitch_ = is_interleaved ? row_bytes_ : std::max(row_bytes_, swizzle_);
}

unsigned Tile::ragged_bytes() const { return axes_[0].size * unit_ % kPieceBytes; }

std::optional<std::uint64_t> Tile::start_of(std::uint64_t row) const {
  std::uint64_t address = address_;
  for (const Axis& axis : std::span(axes_).subspan(1, axis_count_ - 1)) {
    const auto index = static_cast<std::uint64_t>(axis.first + static_cast<std::int64_t>(row % axis.count) * axis.step);
    if (index >= axis.size) return std::nullopt;
    address += index * axis.stride;
    row /= axis.count;
  }
  return address;
}

void Tile::for_each_batch(std::uint32_t shared_address, const std::function<void(const Batch&)>& visit) const {
  const Axis& inner = axes_[0];
  const std::int64_t end = static_cast<std::int64_t>(inner.size) * unit_;
  const std::uint32_t swizzled_bits = swizzle_ != 0 ? swizzle_ - kPieceBytes : 0;
  Batch batch;
  unsigned piece = 0;
  for (std::uint64_t row = 0; row < rows_; ++row, shared_address += pitch_) {
    const std::optional<std::uint64_t> start = start_of(row);
    for (std::uint32_t at = 0; at < row_bytes_; at += kPieceBytes) {
      const std::int64_t skipped = (inner.step - 1) * (at & (0U - unit_));
      const std::int64_t offset = inner.first * unit_ + at + skipped;
      const std::uint32_t plain = shared_address + at;
      batch.in_shared.set(piece, plain ^ (plain >> 3 & swizzled_bits));
      batch.pieces |= bit_of(piece);
      if (start && offset >= 0 && offset < end) {
        batch.in_tensor.set(piece, *start + static_cast<std::uint64_t>(offset));
        (offset + kPieceBytes <= end ? batch.whole : batch.ragged) |= bit_of(piece);
      }
      if (++piece != kWarpSize) continue;
      visit(batch);
      piece = batch.pieces = batch.whole = batch.ragged = 0;
    }
  }
  if (piece != 0) visit(batch);
}

}  // namespace cubin::emulator
