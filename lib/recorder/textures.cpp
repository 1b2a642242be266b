#include "recorder/textures.hpp"

#include <set>

#include "numeric/type_names.hpp"
#include "recorder/driver.hpp"

namespace cubin::recorder {
namespace {

using numeric::ElementType;

std::optional<ElementType> type_of(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_SIGNED_INT8: return ElementType::i8;
    case CU_AD_FORMAT_SIGNED_INT16: return ElementType::i16;
    case CU_AD_FORMAT_SIGNED_INT32: return ElementType::i32;
    case CU_AD_FORMAT_UNSIGNED_INT8: return ElementType::u8;
    case CU_AD_FORMAT_UNSIGNED_INT16: return ElementType::u16;
    case CU_AD_FORMAT_UNSIGNED_INT32: return ElementType::u32;
    case CU_AD_FORMAT_HALF: return ElementType::f16;
    case CU_AD_FORMAT_FLOAT: return ElementType::f32;
    default: return std::nullopt;
  }
}

/// Where a texture's texels are, and their layout. Linear memory has a width of 0, and states its bytes in `copy`.
struct Texels {
  CUDA_ARRAY3D_DESCRIPTOR layout{};
  CUDA_MEMCPY3D copy{};
};

std::optional<Texels> texels_of(const CUDA_RESOURCE_DESC& resource) {
  Texels texels;
  texels.copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& linear = resource.res.linear;
    texels.layout = {0, 0, 0, linear.format, linear.numChannels, 0};
    texels.copy.srcDevice = linear.devPtr;
    texels.copy.srcPitch = linear.sizeInBytes;
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& rows = resource.res.pitch2D;
    texels.layout = {rows.width, rows.height, 0, rows.format, rows.numChannels, 0};
    texels.copy.srcDevice = rows.devPtr;
    texels.copy.srcPitch = rows.pitchInBytes;
  } else if (resource.resType == CU_RESOURCE_TYPE_ARRAY &&
             driver().cuArray3DGetDescriptor(&texels.layout, resource.res.array.hArray) == CUDA_SUCCESS &&
             (texels.layout.Flags & CUDA_ARRAY3D_CUBEMAP) == 0) {
    texels.copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    texels.copy.srcArray = resource.res.array.hArray;
  } else {
    return std::nullopt;
  }
  return texels;
}

void describe_sampler(const CUDA_TEXTURE_DESC& sampler, ElementType type, record::Texture& texture) {
  constexpr std::array kAddressModes{"wrap", "clamp", "mirror", "border"};
  texture.reads_normalized = !is_float(type) && size_of(type) <= 2 && (sampler.flags & CU_TRSF_READ_AS_INTEGER) == 0;
  if (texture.is_linear_memory) return;
  texture.has_normalized_coordinates = (sampler.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
  texture.filters_linearly = sampler.filterMode == CU_TR_FILTER_MODE_LINEAR;
  for (std::size_t axis = texture.shape.size() - (texture.is_layered ? 1 : 0); axis-- > 0;)
    texture.address_modes.emplace_back(kAddressModes.at(sampler.addressMode[axis]));
}

}  // namespace

void Textures::add(CUtexObject handle, const CUDA_RESOURCE_DESC& resource, const CUDA_TEXTURE_DESC& sampler) {
  objects_[handle] = {resource, sampler};
}

void Textures::remove_those_of(CUarray array) {
  std::erase_if(objects_, [array](const auto& entry) {
    const CUDA_RESOURCE_DESC& resource = entry.second.first;
    return resource.resType == CU_RESOURCE_TYPE_ARRAY && (array == nullptr || resource.res.array.hArray == array);
  });
}

std::vector<record::Texture> Textures::save(const Work& work, const record::Store& store, CUstream stream,
                                            Snapshot& snapshot) const {
  std::set<CUtexObject> handles;
  for (const record::Step& step : work.steps) {
    if (!std::holds_alternative<record::Launch>(step)) continue;
    for (const Bytes& argument : std::get<record::Launch>(step).arguments) {
      for (std::size_t offset = 0; offset + sizeof(CUtexObject) <= argument.size(); offset += sizeof(CUtexObject))
        handles.insert(read_at<CUtexObject>(argument, offset, "an argument"));
    }
  }

  std::vector<record::Texture> textures;
  for (const auto& [handle, object] : objects_) {
    std::optional<Texels> texels = handles.contains(handle) ? texels_of(object.first) : std::nullopt;
    const std::optional<ElementType> type = texels ? type_of(texels->layout.Format) : std::nullopt;
    if (!type) continue;
    auto& [layout, copy] = *texels;
    record::Texture texture{handle, std::string(numeric::name_of(*type)), {}, layout.NumChannels};
    texture.is_layered = (layout.Flags & CUDA_ARRAY3D_LAYERED) != 0;
    texture.is_linear_memory = layout.Width == 0;
    const std::size_t texel_bytes = std::size_t{size_of(*type)} * layout.NumChannels;
    if (texture.is_linear_memory) layout.Width = copy.srcPitch / texel_bytes;
    texture.shape = {layout.Depth, layout.Height, layout.Width};
    std::erase(texture.shape, 0);
    describe_sampler(object.second, *type, texture);

    copy.WidthInBytes = copy.dstPitch = layout.Width * texel_bytes;
    copy.Height = copy.srcHeight = copy.dstHeight = std::max<std::size_t>(layout.Height, 1);
    copy.Depth = std::max<std::size_t>(layout.Depth, 1);
    const std::uint64_t size = copy.WidthInBytes * copy.Height * copy.Depth;
    snapshot.count_bytes(size);
    Bytes bytes(size);
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = bytes.data();
    // If its memory has been freed, the argument was an integer after all.
    if (driver().cuMemcpy3DAsync(&copy, stream) != CUDA_SUCCESS) continue;
    check(driver().cuStreamSynchronize(stream), "cannot copy a texture");
    texture.texels = store.put(bytes);
    textures.push_back(std::move(texture));
  }
  return textures;
}

}  // namespace cubin::recorder
