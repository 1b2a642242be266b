#include "emulator/tensor_map.hpp"

#include "support/format.hpp"

namespace cubin::emulator {
namespace {

/// Some bits of one word. Those of each further axis lie `pitch` bits on.
struct MapBits {
  unsigned word = 0;
  unsigned first = 0;
  unsigned width = 0;
  unsigned pitch = 0;

  [[nodiscard]] std::uint64_t read(const TensorMap& map, unsigned axis = 0) const {
    const unsigned at = first + axis * pitch;
    return map.words[word + at / 32] >> at % 32 & mask();
  }

  void write(TensorMap& map, std::uint64_t value, unsigned axis = 0) const {
    const unsigned at = first + axis * pitch;
    std::uint32_t& bits = map.words[word + at / 32];
    bits = static_cast<std::uint32_t>((bits & ~(mask() << at % 32)) | (value & mask()) << at % 32);
  }

  [[nodiscard]] std::uint64_t mask() const { return (std::uint64_t{1} << width) - 1; }
};

/// A field holds `(value - least) >> shift`, in one or two runs of bits.
struct FieldLayout {
  MapBits low;
  MapBits high{};
  unsigned least = 0;
  unsigned shift = 0;
};

constexpr std::array<FieldLayout, 11> kFieldLayouts{{
    {.low = {0, 0, 32}, .high = {1, 0, 32}},                    // address
    {.low = {2, 4, 3}},                                         // last_axis
    {.low = {13, 24, 8, 8}, .least = 1},                        // box
    {.low = {8, 0, 32, 32}, .least = 1},                        // size
    {.low = {3, 0, 32, 32}, .high = {7, 0, 4, 4}, .shift = 4},  // stride
    {.low = {13, 0, 3, 3}, .least = 1},                         // element_stride
    {.low = {2, 7, 4}},                                         // type
    {.low = {2, 11, 2}},                                        // interleave
    {.low = {2, 13, 2}, .high = {2, 22, 1}},                    // swizzle
    {.low = {2, 15, 1}},                                        // fills_with_nan
    {.low = {2, 17, 2}},                                        // l2_promotion
}};
constexpr MapBits kTf32Bit{2, 16, 1};
constexpr MapBits kBoxBytesWord{16, 0, 32};
constexpr MapBits kSwizzleSpanWord{18, 0, 32};

}  // namespace

void TensorMap::set(Field field, std::uint64_t value, unsigned axis) {
  if (field == Field::type && value >= static_cast<unsigned>(Type::tf32)) {
    kTf32Bit.write(*this, 1);
    value = static_cast<unsigned>(static_cast<Type>(value) == Type::tf32 ? Type::f32 : Type::f32_ftz);
  }
  const FieldLayout& layout = kFieldLayouts[static_cast<std::size_t>(field)];
  const std::uint64_t stored = (value - layout.least) >> layout.shift;
  layout.low.write(*this, stored, axis);
  layout.high.write(*this, stored >> layout.low.width, axis);
}

std::uint64_t TensorMap::get(Field field, unsigned axis) const {
  const FieldLayout& layout = kFieldLayouts[static_cast<std::size_t>(field)];
  const std::uint64_t stored = layout.low.read(*this, axis) | layout.high.read(*this, axis) << layout.low.width;
  return (stored << layout.shift) + layout.least;
}

void TensorMap::add_summary() {
  std::uint64_t bytes = size_of(element_type());
  for (unsigned axis = 0; axis < axes(); ++axis) bytes *= get(Field::box, axis) / get(Field::element_stride, axis);
  kBoxBytesWord.write(*this, bytes);
  kSwizzleSpanWord.write(*this, swizzle_bytes() != 0 ? 8 * swizzle_bytes() : 16);
}

std::optional<std::string> TensorMap::defect() const {
  if (axes() > kMaxAxes || static_cast<Type>(get(Field::type)) > Type::bf16 || interleave_bytes() > 32 ||
      swizzle_bytes() > 128)
    return "its bytes are not those of a tiled tensor map";
  if (get(Field::address) == 0) return "its address is null";
  if (const unsigned unit = std::max(interleave_bytes(), 16U); get(Field::address) % unit != 0)
    return formatted("its address is not a multiple of {}", unit);
  if (get(Field::fills_with_nan) != 0 && !is_float(element_type())) return "it fills integers with NaN";
  if (interleave_bytes() != 0)
    return axes() < 3 ? std::optional("it is interleaved, but has fewer than 3 axes") : std::nullopt;
  const std::uint64_t row = get(Field::box, 0) * size_of(element_type());
  if (row % 16 != 0)
    return formatted("the rows of its box have {}, which is not a multiple of 16", counted(row, "byte"));
  if (swizzle_bytes() != 0 && row > swizzle_bytes())
    return formatted("the rows of its box have {} bytes, but its swizzle spans only {}", row, swizzle_bytes());
  return std::nullopt;
}

numeric::ElementType TensorMap::element_type() const {
  using enum numeric::ElementType;
  constexpr std::array kTypes{u8, u16, u32, i32, u64, i64, f16, f32, f32, f64, bf16};
  return kTypes.at(get(Field::type));
}

bool TensorMap::is_tf32() const { return kTf32Bit.read(*this) != 0 && element_type() == numeric::ElementType::f32; }

}  // namespace cubin::emulator
