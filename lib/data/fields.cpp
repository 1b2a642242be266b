#include "data/fields.hpp"

#include "data/fill.hpp"
#include "support/parallel.hpp"

namespace cubin::data {
namespace {

/// Calls `visit(record, byte)` for each of the field's packed bytes.
template <typename Visit>
void for_each_byte(const numeric::Field& field, const Visit& visit) {
  const std::uint64_t size = field.size();
  if (size == 0) return;
  parallel_for(field.records * size, 16 * kCheapElementsPerPiece, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t record = begin / size; record * size < end; ++record) {
      const std::uint64_t start = record * size;
      for (std::uint64_t at = std::max(begin, start); at < std::min(end, start + size); ++at) visit(record, at - start);
    }
  });
}

}  // namespace

void pack_field(const numeric::Field& field, ByteView dense, Bytes& records) {
  for_each_byte(field, [field, from = dense.data(), to = records.data()](std::uint64_t record, std::uint64_t byte) {
    field.pack(record, byte, from, to);
  });
}

Bytes unpack_field(const numeric::Field& field, ByteView records) {
  Bytes dense(field.records * field.count * size_of(field.type));
  for_each_byte(field, [field, from = records.data(), to = dense.data()](std::uint64_t record, std::uint64_t byte) {
    field.unpack(record, byte, from, to);
  });
  return dense;
}

Bytes pack_nibbles(ByteView dense) {
  const auto field = numeric::Field::whole(numeric::ElementType::u4, dense.size());
  Bytes packed(field.size());
  pack_field(field, dense, packed);
  return packed;
}

}  // namespace cubin::data
