#include "plan/texture.hpp"

namespace cubin::plan {
namespace {

using device::AddressMode;
using device::TextureDescription;
using numeric::ElementType;
using numeric::Layout;

// The limits are those of every GPU since sm_60, from the table of compute capabilities in the CUDA Programming Guide.
constexpr std::uint64_t kMaxLinearTexels = std::uint64_t{1} << 28;
constexpr std::uint64_t kMaxArrayWidth = 131072;

/// The largest CUDA array of so many axes, outermost axis first. Empty if there is no such array.
std::vector<std::uint64_t> largest_array(std::size_t axes, bool is_layered) {
  if (is_layered && axes == 2) return {2048, 32768};
  if (is_layered && axes == 3) return {2048, 32768, 32768};
  if (is_layered) return {};
  if (axes == 1) return {kMaxArrayWidth};
  if (axes == 2) return {65536, kMaxArrayWidth};
  if (axes == 3) return {16384, 16384, 16384};
  return {};
}

class TexturePlanner {
 public:
  TexturePlanner(const spec::Argument::Texture& given, const Layout& layout, const image::TextureReads& reads,
                 const Location& where, Scope& scope)
      : given_(given), layout_(layout), reads_(reads), where_(where), scope_(scope), shape_(layout.shape) {}

  TextureDescription make() {
    if (layout_.count == 0) refuse_at(where_, "a texture cannot be empty, as {} is", layout_.name);
    texture_.filters_linearly = given_.filter && scope_.choice(*given_.filter, "filter", {"point", "linear"}) == 1;
    texture_.has_normalized_coordinates = given_.normalized && scope_.boolean(*given_.normalized);
    take_channels();
    choose_type();
    choose_read_mode();
    const bool is_layered = given_.layered && scope_.boolean(*given_.layered);
    if (wants_linear_memory(is_layered)) {
      lay_out_linear_memory();
    } else {
      lay_out_array(is_layered);
    }
    if (given_.address) set_address_modes(*given_.address);
    return texture_;
  }

 private:
  void take_channels() {
    const std::uint64_t channels = given_.channels ? scope_.count(*given_.channels, "channels") : 1;
    if (channels == 1) return;
    const Location& where = given_.channels->where();
    if (channels != 2 && channels != 4) refuse_at(where, "a texture has 1, 2 or 4 channels, not {}", channels);
    if (shape_.empty() || shape_.back() != channels) {
      refuse_at(where, "the {} channels are the buffer's last axis, but {} has the shape [{}]", channels, layout_.name,
                joined(layout_.shape, ", "));
    }
    shape_.pop_back();
    texture_.channels = static_cast<unsigned>(channels);
  }

  void choose_type() {
    const ElementType type = layout_.type;
    texture_.type = type == ElementType::boolean ? ElementType::u8 : type;
    if (size_of(type) == 8) {  // Kernels fetch a double as an int2.
      if (texture_.channels == 4) refuse_at(where_, "a texel has at most 16 bytes, but 4 of {} have 32", name_of(type));
      texture_.type = ElementType::i32;
      texture_.channels *= 2;
    } else if (is_float(type) && type != ElementType::f16 && type != ElementType::f32) {
      refuse_at(where_, "there are no textures of {}, the type of {}; hold its bits in a u{} buffer", name_of(type),
                layout_.name, width_of(type));
    }
  }

  void choose_read_mode() {
    const bool can_normalize = !is_float(texture_.type) && size_of(texture_.type) <= 2;
    texture_.reads_normalized = given_.read ? scope_.choice(*given_.read, "read", {"element", "normalized"}) == 1
                                            : can_normalize && texture_.filters_linearly;
    if (texture_.reads_normalized && !can_normalize) {
      refuse_at(where_, "only 8-bit and 16-bit integers can be read as normalized, but {} holds {}", layout_.name,
                name_of(layout_.type));
    }
    if (texture_.filters_linearly && !is_float(texture_.type) && !texture_.reads_normalized) {
      refuse_at(where_,
                "linear filtering needs f16, f32, or integers that are read as normalized, but {} is read as {}",
                layout_.name, name_of(layout_.type));
    }
  }

  /// tex1Dfetch reads only linear memory, and all the others only arrays.
  [[nodiscard]] bool seems_to_be_fetched() const {
    if (reads_.fetches_1d && !reads_.samples_1d) return shape_.size() <= 1 || !reads_.has_others;
    if (shape_.size() > 1) return false;
    if (reads_.fetches_1d)
      refuse_at(where_, R"(the kernel has both tex1Dfetch and tex1D; give this texture "memory": "linear" or "array")");
    return !reads_.samples_1d && !given_.address;
  }

  bool wants_linear_memory(bool is_layered) {
    const bool needs_array = is_layered || texture_.filters_linearly || texture_.has_normalized_coordinates;
    if (!given_.memory) return !needs_array && seems_to_be_fetched();
    const bool is_linear = scope_.choice(*given_.memory, "memory", {"array", "linear"}) == 1;
    if (is_linear && needs_array)
      refuse_at(given_.memory->where, "a texture in linear memory has no filter, layers or normalized coordinates");
    return is_linear;
  }

  void lay_out_linear_memory() {
    const std::uint64_t texels = layout_.size_in_bytes() / size_of(texture_.type) / texture_.channels;
    if (texels > kMaxLinearTexels)
      refuse_at(where_, "a texture in linear memory has at most 2^28 texels, but {} has {}", layout_.name, texels);
    texture_.is_linear_memory = true;
    texture_.axes = {{static_cast<std::uint32_t>(texels)}};
  }

  void lay_out_array(bool is_layered) {
    if (shape_.empty()) shape_ = {1};
    const std::vector<std::uint64_t> largest = largest_array(shape_.size(), is_layered);
    if (largest.empty()) {
      refuse_at(where_, "besides its channels, a {}, but {} has the shape [{}]",
                is_layered ? "layered texture has an axis of layers and 1 or 2 more" : "texture has 1 to 3 axes",
                layout_.name, joined(layout_.shape, ", "));
    }
    if (!std::equal(shape_.begin(), shape_.end(), largest.begin(), std::less_equal())) {
      refuse_at(where_, "such a texture has at most [{}] texels, but {} has [{}]", joined(largest, ", "), layout_.name,
                joined(shape_, ", "));
    }
    if (is_layered) texture_.layers = static_cast<std::uint32_t>(shape_.front());
    for (std::size_t axis = shape_.size(); axis-- > (is_layered ? 1 : 0);)
      texture_.axes.push_back({static_cast<std::uint32_t>(shape_[axis])});
  }

  void set_address_modes(const Located<std::vector<spec::Text>>& given) {
    const std::vector<spec::Text>& names = given.value;
    const std::size_t axes = texture_.axes.size();
    if (names.size() != 1 && names.size() != axes) {
      refuse_at(given.where, "address takes one mode, or one for each axis; the texture has {}, not {}", axes,
                names.size());
    }
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const spec::Text& name = names.size() == 1 ? names.front() : names[axes - 1 - axis];
      const auto mode = static_cast<AddressMode>(scope_.choice(name, "address", {"clamp", "wrap", "mirror", "border"}));
      // As on a GPU, only normalized coordinates wrap or mirror.
      if (mode == AddressMode::border || texture_.has_normalized_coordinates) texture_.axes[axis].address = mode;
    }
  }

  const spec::Argument::Texture& given_;
  const Layout& layout_;
  const image::TextureReads& reads_;
  const Location& where_;
  Scope& scope_;
  std::vector<std::uint64_t> shape_;  // In texels, once the channels are taken off.
  TextureDescription texture_;
};

}  // namespace

TextureDescription plan_texture(const spec::Argument::Texture& given, const Layout& layout,
                                const image::TextureReads& reads, const Location& where, Scope& scope) {
  return TexturePlanner(given, layout, reads, where, scope).make();
}

}  // namespace cubin::plan
