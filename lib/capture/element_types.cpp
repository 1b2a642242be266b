#include "capture/element_types.hpp"

#include <cmath>

#include "numeric/layout.hpp"
#include "numeric/number.hpp"

namespace cubin::capture {
namespace {

using numeric::ElementType;

ElementType unsigned_of_size(std::uint64_t size) {
  constexpr std::array kTypes{ElementType::u8, ElementType::u16, ElementType::u32, ElementType::u64};
  return kTypes.at(static_cast<std::size_t>(std::countr_zero(size)));
}

/// From the start of the buffer, the bits of those elements that tell its type: the results, if it has any.
std::vector<std::uint64_t> sample_of(const Buffer& buffer, ElementType type) {
  constexpr std::uint64_t kMaxBytes = 1 << 16;
  const Bytes before = buffer.before.read(0, std::min(buffer.size, kMaxBytes));
  const Bytes after = buffer.after.read(0, before.size());
  std::vector<std::uint64_t> sample;
  for (std::uint64_t index = 0; index < after.size() / size_of(type); ++index) {
    const std::uint64_t bits = load_element(type, after.data(), index);
    if (bits != 0 && (!buffer.is_changed() || bits != load_element(type, before.data(), index))) sample.push_back(bits);
  }
  return sample;
}

double magnitude_of(ElementType type, std::uint64_t bits) {
  return std::abs(numeric::to_double(numeric::decode(type, bits)));
}

/// Integers are tiny as floats, and the low half of a wider float is anything.
bool looks_like(ElementType type, const Buffer& buffer) {
  const double least = type == ElementType::f16 ? 0 : 0x1p-40;
  const double greatest = type == ElementType::f16 ? 0x1p12 : 0x1p40;
  const std::vector<std::uint64_t> sample = sample_of(buffer, type);
  const auto outliers = std::ranges::count_if(sample, [&](std::uint64_t bits) {
    const double magnitude = magnitude_of(type, bits);
    return magnitude != 0 && !(magnitude >= least && magnitude <= greatest);
  });
  return !sample.empty() && 100 * outliers <= std::ssize(sample);
}

/// The two types of 16 bits pass for each other, but one of them then has odd magnitudes.
bool looks_like_half(ElementType type, const Buffer& buffer) {
  const double magnitude = typical_magnitude(buffer, type);
  return magnitude > 0x1p-10 && magnitude < 0x1p10 && looks_like(type, buffer);
}

/// Round numbers end in zeros, and so would pass for pairs of the type of half their size.
bool has_low_bits(ElementType type, const Buffer& buffer) {
  constexpr std::ptrdiff_t kLeastEvidence = 8;
  const std::uint64_t mask = numeric::low_bits(width_of(type) / 2 - 8);
  const auto has_them = [mask](std::uint64_t bits) { return (bits & mask) != 0; };
  return std::ranges::count_if(sample_of(buffer, type), has_them) >= kLeastEvidence;
}

ElementType guess_type(const Buffer& buffer) {
  using enum ElementType;
  constexpr std::uint64_t kLeastBytesOfDoubles = 64;
  for (const ElementType half : {bf16, f16}) {
    if (has_low_bits(f32, buffer) && looks_like_half(half, buffer)) return half;
  }
  const bool may_be_single = looks_like(f32, buffer);
  if (may_be_single && has_low_bits(f64, buffer)) return f32;
  if (buffer.size >= kLeastBytesOfDoubles && looks_like(f64, buffer)) return f64;
  return may_be_single ? f32 : u32;
}

}  // namespace

ElementType element_type_of(const Draft& draft, std::size_t index) {
  const Buffer& buffer = draft.buffers[index];
  if (buffer.texture != nullptr) return buffer.declared_type.value();
  ElementType type = buffer.declared_type.value_or(buffer.targets.empty() ? ElementType::u32 : ElementType::u64);
  if (!buffer.declared_type && buffer.targets.empty() && !draft.is_raw) type = guess_type(buffer);
  std::uint64_t multiples = buffer.size;  // Their bits together.
  for (const Reference& reference : draft.references) {
    const record::Step& step = draft.recorded->record.steps[reference.step];
    if (reference.buffer != index || std::holds_alternative<record::Launch>(step)) continue;
    const auto* const fill = std::get_if<record::Fill>(&step);
    multiples |=
        (reference.value - buffer.address) | (fill != nullptr ? fill->size : std::get<record::Copy>(step).size);
    if (fill != nullptr && fill->value != 0)
      type = unsigned_of_size(std::max<unsigned>(size_of(type), fill->element_size));
  }
  const std::uint64_t size = std::uint64_t{1} << std::countr_zero(multiples | size_of(type));
  // Of these types, JSON lacks some values, or the buffer's size would count differently.
  const bool is_awkward = type == ElementType::boolean || type == ElementType::e8m0 || is_four_bit(type);
  const bool keeps_type = !draft.is_raw && size == size_of(type) && !is_awkward;
  return keeps_type ? type : unsigned_of_size(size);
}

double typical_magnitude(const Buffer& buffer, ElementType type) {
  std::vector<double> magnitudes;
  for (const std::uint64_t bits : sample_of(buffer, type)) {
    if (const double magnitude = magnitude_of(type, bits); std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  std::ranges::sort(magnitudes);
  return magnitudes.empty() ? 0 : magnitudes[magnitudes.size() / 2];
}

}  // namespace cubin::capture
