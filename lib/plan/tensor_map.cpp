#include "plan/tensor_map.hpp"

#include "support/text.hpp"

namespace cubin::plan {
namespace {

using device::TensorMap;
using numeric::Layout;

constexpr std::size_t kMaxAxes = 5;
constexpr std::size_t kMinInterleavedAxes = 3;
constexpr std::uint64_t kMaxExtent = std::uint64_t{1} << 32;
constexpr std::uint64_t kStrideBytesLimit = std::uint64_t{1} << 40;
constexpr std::uint64_t kMaxBoxExtent = 256;
constexpr std::uint64_t kMaxElementStride = 8;
constexpr std::uint64_t kUnitBytes = 16;

std::vector<std::uint64_t> counts_of(const spec::Argument::Sizes& given, std::string_view what, Scope& scope) {
  std::vector<std::uint64_t> counts;
  counts.reserve(given.value.size());
  for (const spec::Formula& formula : given.value) counts.push_back(scope.count(formula, what));
  return counts;
}

/// The buffer's shape, with its last axis counted in elements of the map's type.
std::vector<std::uint64_t> whole_shape(const Layout& layout, numeric::ElementType type, const Location& where) {
  std::vector<std::uint64_t> shape = layout.shape;
  if (shape.empty() || layout.count == 0) return shape;
  const std::uint64_t row = shape.back() * size_of(layout.type);
  if (row % size_of(type) != 0) {
    refuse_at(where, "the rows of {} have {}, which is no whole number of {} elements", layout.name,
              counted(row, "byte"), name_of(type));
  }
  shape.back() = row / size_of(type);
  return shape;
}

/// A stride that overflows is set to the largest value, which the checks refuse.
std::vector<std::uint64_t> dense_strides(const std::vector<std::uint64_t>& shape) {
  std::vector<std::uint64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    if (__builtin_mul_overflow(strides[axis], shape[axis], &strides[axis - 1])) strides[axis - 1] = ~std::uint64_t{0};
  }
  return strides;
}

/// "a", or "the view of a".
std::string subject_of(const TensorMap& map, const Layout& layout) {
  return map.shape == layout.shape ? layout.name : "the view of " + layout.name;
}

void check_shape(const TensorMap& map, const std::string& subject, const Location& where) {
  const std::vector<std::uint64_t>& shape = map.shape;
  if (shape.empty() || shape.size() > kMaxAxes)
    refuse_at(where, "a tensor map has 1 to {} axes, but {} has {}", kMaxAxes, subject, shape.size());
  if (std::any_of(shape.begin(), shape.end(), [](std::uint64_t size) { return size == 0 || size > kMaxExtent; })) {
    refuse_at(where, "each axis of a tensor map has 1 to 2^32 elements, but {} has the shape [{}]", subject,
              joined(shape, ", "));
  }
}

/// Refuses a list that lacks an entry for each axis. `has` starts the message: "the box has".
void check_length(const std::vector<std::uint64_t>& list, std::string_view has, std::string_view noun,
                  const TensorMap& map, const std::string& subject, const Location& where) {
  if (list.size() == map.shape.size()) return;
  refuse_at(where, "{} {}, but {} has the shape [{}]", has, counted(list.size(), noun), subject,
            joined(map.shape, ", "));
}

void check_modes(const TensorMap& map, const Location& where) {
  const auto is_among = [](std::uint64_t bytes, std::initializer_list<std::uint64_t> choices) {
    return bytes == 0 || std::find(choices.begin(), choices.end(), bytes) != choices.end();
  };
  if (!is_among(map.swizzle_bytes, {32, 64, 128}))
    refuse_at(where, "swizzle is 32, 64 or 128, not {}", map.swizzle_bytes);
  if (!is_among(map.interleave_bytes, {16, 32}))
    refuse_at(where, "interleave is 16 or 32, not {}", map.interleave_bytes);
  if (!is_among(map.l2_promotion_bytes, {64, 128, 256}))
    refuse_at(where, "l2_promotion is 64, 128 or 256, not {}", map.l2_promotion_bytes);
  if (map.interleave_bytes != 0 && map.shape.size() < kMinInterleavedAxes) {
    refuse_at(where, "an interleaved tensor map has at least {} axes, but this has {}", kMinInterleavedAxes,
              map.shape.size());
  }
  if (map.interleave_bytes == 32 && map.swizzle_bytes != 32)
    refuse_at(where, "an interleave of 32 needs a swizzle of 32");
  if (map.fills_with_nan && (!is_float(map.type) || size_of(map.type) == 1))
    refuse_at(where, "only a tensor map of f16, bf16, f32, tf32 or f64 fills with NaN, not one of {}",
              name_of(map.type));
}

void check_strides(const TensorMap& map, const std::string& subject, const Location& where) {
  check_length(map.strides, "the tensor map has", "stride", map, subject, where);
  if (map.strides.back() != 1) refuse_at(where, "the last stride of a tensor map is 1, not {}", map.strides.back());
  const std::uint64_t element = size_of(map.type);
  const std::uint64_t unit = std::max(kUnitBytes, map.interleave_bytes);
  for (const std::uint64_t stride : std::span(map.strides).first(map.strides.size() - 1)) {
    if (stride >= kStrideBytesLimit / element)
      refuse_at(where, "the strides of a tensor map are below 2^40 bytes, but {} has one of {} elements", subject,
                stride);
    if (stride * element % unit == 0) continue;
    refuse_at(where, "the strides of a tensor map are multiples of {} bytes, but those of {} have {}", unit, subject,
              stride * element);
  }
  if (map.offset % (unit / element) != 0) {
    refuse_at(where, "a tensor map starts at a multiple of {} bytes, so its offset is a multiple of {}, not {}", unit,
              unit / element, map.offset);
  }
}

void check_within_buffer(const TensorMap& map, const Layout& layout, const Location& where) {
  numeric::Integer last = map.offset;
  for (std::size_t axis = 0; axis < map.shape.size(); ++axis)
    last = last + numeric::Integer(map.shape[axis] - 1) * map.strides[axis];
  const std::uint64_t count = layout.size_in_bytes() / size_of(map.type);
  if (last.is_index_below(count)) return;
  refuse_at(where, "the view reaches element {} of {}, which has {}", last.text(), layout.name,
            counted(count, formatted("{} element", name_of(map.type))));
}

void check_box(const TensorMap& map, const std::string& subject, const Location& where) {
  const auto check_range = [&](const std::vector<std::uint64_t>& list, std::string_view what, std::uint64_t greatest) {
    for (const std::uint64_t value : list) {
      if (value == 0 || value > greatest)
        refuse_at(where, "{} must be at least 1 and at most {}, but one is {}", what, greatest, value);
    }
  };
  check_length(map.box, "the box has", "size", map, subject, where);
  check_range(map.box, "the sizes of the box", kMaxBoxExtent);
  if (!map.element_strides.empty())
    check_length(map.element_strides, "the tensor map has", "element stride", map, subject, where);
  check_range(map.element_strides, "the element strides", kMaxElementStride);
  if (map.interleave_bytes != 0) return;

  const std::uint64_t row = map.box.back() * size_of(map.type);
  if (row % kUnitBytes != 0)
    refuse_at(where, "the rows of a box are a multiple of {} bytes long, but these have {}", kUnitBytes, row);
  if (map.swizzle_bytes != 0 && row > map.swizzle_bytes) {
    refuse_at(where, "with this swizzle, the rows of a box have at most {} bytes, but these have {}", map.swizzle_bytes,
              row);
  }
}

}  // namespace

TensorMap plan_view(const spec::Argument::View& given, const Layout& layout, const Location& where, Scope& scope) {
  TensorMap map{layout.type};
  if (given.type) {
    map.is_tf32 = lowercase(scope.text(*given.type)) == "tf32";
    const numeric::NamedType type =
        map.is_tf32 ? numeric::NamedType{numeric::ElementType::f32} : scope.type(*given.type);
    if (type.is_complex) refuse_at(given.type->where, "a tensor map's type cannot be complex");
    if (is_four_bit(type.element)) refuse_at(given.type->where, "a tensor map sees four-bit elements in pairs, as u8");
    map.type = type.element;
  }
  map.shape = given.shape ? counts_of(*given.shape, "a shape's size", scope) : whole_shape(layout, map.type, where);
  map.strides = given.strides ? counts_of(*given.strides, "a stride", scope) : dense_strides(map.shape);
  if (given.offset) map.offset = scope.count(*given.offset, "offset");
  return map;
}

void check_view(const TensorMap& map, const Layout& layout, const Location& where) {
  const std::string subject = subject_of(map, layout);
  check_shape(map, subject, where);
  check_modes(map, where);
  check_strides(map, subject, where);
  check_within_buffer(map, layout, where);
}

TensorMap plan_tensor_map(const spec::Argument::TensorMap& given, const Layout& layout, const Location& where,
                          Scope& scope) {
  TensorMap map = plan_view(given.view, layout, where, scope);
  map.box = counts_of(given.box, "a size of the box", scope);
  if (given.element_strides) map.element_strides = counts_of(*given.element_strides, "an element stride", scope);
  if (given.swizzle) map.swizzle_bytes = scope.count(*given.swizzle, "swizzle");
  if (given.interleave) map.interleave_bytes = scope.count(*given.interleave, "interleave");
  if (given.l2_promotion) map.l2_promotion_bytes = scope.count(*given.l2_promotion, "l2_promotion");
  map.fills_with_nan = given.fill && scope.choice(*given.fill, "fill", {"zero", "nan"}) == 1;
  check_view(map, layout, where);
  check_box(map, subject_of(map, layout), where);
  return map;
}

}  // namespace cubin::plan
