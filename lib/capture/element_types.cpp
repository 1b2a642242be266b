#include "capture/element_types.hpp"

#include <cmath>

#include "image/signature.hpp"
#include "numeric/layout.hpp"
#include "numeric/number.hpp"

namespace cubin::capture {
namespace {

using numeric::ElementType;

ElementType unsigned_of_size(std::uint64_t size) {
  constexpr std::array kTypes{ElementType::u8, ElementType::u16, ElementType::u32, ElementType::u64};
  return kTypes.at(static_cast<std::size_t>(std::countr_zero(size)));
}

/// Some of a buffer's elements, to tell its type and scale by: the first results, if it has any.
class Sample {
 public:
  explicit Sample(const Buffer& buffer) : has_results_(buffer.is_changed()) {
    constexpr std::uint64_t kBytes = 1 << 16;
    std::uint64_t offset = 0;
    do {
      before_ = buffer.before.read(offset, std::min(buffer.size - offset, kBytes));
      after_ = buffer.after.read(offset, before_.size());
      offset += kBytes;
    } while (has_results_ && before_ == after_ && offset < buffer.size);
  }

  /// Integers are tiny as floats, and the low half of a wider float is anything.
  [[nodiscard]] bool looks_like(ElementType type) const {
    const double least = type == ElementType::f16 ? 0 : 0x1p-40;
    const double greatest = type == ElementType::f16 ? 0x1p12 : 0x1p40;
    const std::vector<double> all = magnitudes(type);
    const auto is_odd = [&](double magnitude) {
      return magnitude != 0 && !(magnitude >= least && magnitude <= greatest);
    };
    return !all.empty() && 100 * std::ranges::count_if(all, is_odd) <= std::ssize(all);
  }

  /// The two types of 16 bits pass for each other, but one of them then has odd magnitudes. Round floats of 32 bits end
  /// in zeros, and so would pass for pairs of them.
  [[nodiscard]] bool looks_like_half(ElementType type) const {
    constexpr std::ptrdiff_t kLeastEvidence = 8;
    const auto has_low_byte = [](std::uint64_t bits) { return (bits & 0xff) != 0; };
    const double magnitude = median(type);
    return magnitude > 0x1p-10 && magnitude < 0x1p10 && looks_like(type) &&
           std::ranges::count_if(elements(ElementType::f32), has_low_byte) >= kLeastEvidence;
  }

  [[nodiscard]] double median(ElementType type) const {
    std::vector<double> all = magnitudes(type);
    std::erase_if(all, [](double magnitude) { return !std::isfinite(magnitude); });
    std::ranges::sort(all);
    return all.empty() ? 0 : all[all.size() / 2];
  }

 private:
  /// Without zeros.
  [[nodiscard]] std::vector<std::uint64_t> elements(ElementType type) const {
    std::vector<std::uint64_t> all;
    for (std::uint64_t index = 0; index < after_.size() / size_of(type); ++index) {
      const std::uint64_t bits = load_element(type, after_.data(), index);
      if (bits != 0 && (!has_results_ || bits != load_element(type, before_.data(), index))) all.push_back(bits);
    }
    return all;
  }

  [[nodiscard]] std::vector<double> magnitudes(ElementType type) const {
    std::vector<double> all;
    std::ranges::transform(elements(type), std::back_inserter(all), [type](std::uint64_t bits) {
      return std::abs(numeric::to_double(numeric::decode(type, bits)));
    });
    return all;
  }

  bool has_results_;
  Bytes before_;
  Bytes after_;
};

/// A struct of an integer and a float passes for a double, and a tolerance would then hide the integer. So doubles take
/// the word of a kernel's name too.
ElementType guess_type(const Buffer& buffer, const Recorded& recorded) {
  using enum ElementType;
  const auto names_doubles = [](const auto& entry) {
    const std::string name = image::demangle(entry.second.signature.symbol).name;
    return std::ranges::any_of(std::array{"double", "f64", "float64"},
                               [&](const char* word) { return name.find(word) != std::string::npos; });
  };
  const Sample sample(buffer);
  if (sample.looks_like_half(bf16)) return bf16;
  if (sample.looks_like_half(f16)) return f16;
  if (sample.looks_like(f64) && std::ranges::all_of(recorded.kernels, names_doubles)) return f64;
  return sample.looks_like(f32) ? f32 : u32;
}

}  // namespace

ElementType element_type_of(const Draft& draft, std::size_t index) {
  const Buffer& buffer = draft.buffers[index];
  if (buffer.texture != nullptr) return buffer.declared_type.value();
  ElementType type = buffer.declared_type.value_or(buffer.targets.empty() ? ElementType::u32 : ElementType::u64);
  if (!buffer.declared_type && buffer.targets.empty() && !draft.is_raw) type = guess_type(buffer, *draft.recorded);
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

double typical_magnitude(const Buffer& buffer, ElementType type) { return Sample(buffer).median(type); }

}  // namespace cubin::capture
