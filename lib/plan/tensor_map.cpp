#include "plan/tensor_map.hpp"

namespace cubin::plan {
namespace {

constexpr std::size_t kMaxAxes = 5;
constexpr std::uint64_t kMaxBoxExtent = 256;
constexpr std::uint64_t kMaxExtent = std::uint64_t{1} << 32;
constexpr std::uint64_t kUnitBytes = 16;

void check_buffer(const numeric::Layout& layout, const Location& where) {
  const std::vector<std::uint64_t>& shape = layout.shape;
  if (shape.empty() || shape.size() > kMaxAxes) {
    refuse_at(where, "a tensor map has 1 to {} axes, but {} has {}", kMaxAxes, layout.name, shape.size());
  }
  if (layout.count == 0 || *std::max_element(shape.begin(), shape.end()) > kMaxExtent) {
    refuse_at(where, "each axis of a tensor map has 1 to 2^32 elements, but {} has the shape [{}]", layout.name,
              joined(shape, ", "));
  }
  if (const std::uint64_t row = shape.back() * size_of(layout.type); shape.size() > 1 && row % kUnitBytes != 0) {
    refuse_at(where, "the rows of a tensor map are a multiple of {} bytes long, but those of {} have {}", kUnitBytes,
              layout.name, row);
  }
}

}  // namespace

device::TensorMap plan_tensor_map(const spec::Argument::TensorMap& given, const numeric::Layout& layout,
                                  const Location& where, Scope& scope) {
  check_buffer(layout, where);
  device::TensorMap map{layout.type, layout.shape, {}, 0};
  if (given.box.value.size() != layout.shape.size()) {
    refuse_at(given.box.where, "the box has {}, but {} has the shape [{}]", counted(given.box.value.size(), "size"),
              layout.name, joined(layout.shape, ", "));
  }
  for (const spec::Formula& size : given.box.value) {
    map.box.push_back(static_cast<std::uint32_t>(scope.count(size, "a size of the box", 1, kMaxBoxExtent)));
  }
  const std::uint64_t row = std::uint64_t{map.box.back()} * size_of(layout.type);
  if (row % kUnitBytes != 0)
    refuse_at(given.box.where, "the rows of a box are a multiple of {} bytes long, but these have {}", kUnitBytes, row);
  if (!given.swizzle) return map;

  const std::uint64_t swizzle = scope.count(*given.swizzle, "swizzle");
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    refuse_at(given.swizzle->where(), "swizzle is 32, 64 or 128, not {}", swizzle);
  if (swizzle != 0 && row > swizzle)
    refuse_at(given.box.where, "with this swizzle, the rows of a box have at most {} bytes, but these have {}", swizzle,
              row);
  map.swizzle_bytes = static_cast<unsigned>(swizzle);
  return map;
}

}  // namespace cubin::plan
