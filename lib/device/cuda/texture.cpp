#include "device/cuda/cuda_objects.hpp"

#include "launcher/driver.hpp"
#include "support/error.hpp"

namespace cubin::device {
namespace {

using detail::check;
using detail::driver;

constexpr const char* kCannotMakeTexture = "cannot make a texture";

CUarray_format array_format_of(numeric::ElementType type) {
  using enum numeric::ElementType;
  switch (type) {
    case i8: return CU_AD_FORMAT_SIGNED_INT8;
    case i16: return CU_AD_FORMAT_SIGNED_INT16;
    case i32: return CU_AD_FORMAT_SIGNED_INT32;
    case u16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case u32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case f16: return CU_AD_FORMAT_HALF;
    case f32: return CU_AD_FORMAT_FLOAT;
    default: return CU_AD_FORMAT_UNSIGNED_INT8;
  }
}

CUaddress_mode address_mode_of(AddressMode mode) {
  switch (mode) {
    case AddressMode::wrap: return CU_TR_ADDRESS_MODE_WRAP;
    case AddressMode::mirror: return CU_TR_ADDRESS_MODE_MIRROR;
    case AddressMode::border: return CU_TR_ADDRESS_MODE_BORDER;
    default: return CU_TR_ADDRESS_MODE_CLAMP;
  }
}

CUDA_ARRAY3D_DESCRIPTOR array_for(const TextureDescription& texture) {
  constexpr std::size_t kMaxGatherExtent = 32768;
  const auto size = [&](std::size_t axis) { return axis < texture.axes.size() ? texture.axes[axis].size : 0; };
  CUDA_ARRAY3D_DESCRIPTOR array{size(0), size(1), size(2), array_format_of(texture.type), texture.channels, 0};
  if (texture.layers != 0) {
    array.Depth = texture.layers;
    array.Flags = CUDA_ARRAY3D_LAYERED;
  } else if (texture.axes.size() == 2 && std::max(array.Width, array.Height) <= kMaxGatherExtent) {
    array.Flags = CUDA_ARRAY3D_TEXTURE_GATHER;
  }
  return array;
}

CUDA_TEXTURE_DESC sampler_for(const TextureDescription& texture) {
  CUDA_TEXTURE_DESC sampler{};
  for (std::size_t axis = 0; axis < std::size(sampler.addressMode); ++axis)
    sampler.addressMode[axis] =
        address_mode_of(axis < texture.axes.size() ? texture.axes[axis].address : AddressMode::clamp);
  sampler.filterMode = texture.filters_linearly ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (texture.has_normalized_coordinates) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (!is_float(texture.type) && !texture.reads_normalized) sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  return sampler;
}

CUDA_RESOURCE_DESC blank_resource(CUresourcetype type) {
  CUDA_RESOURCE_DESC resource;
  std::memset(&resource, 0, sizeof resource);  // Braces would clear only the union's first member.
  resource.resType = type;
  return resource;
}

class CudaTexture final : public Texture {
 public:
  ~CudaTexture() override {
    if (handle_ != 0) driver().cuTexObjectDestroy(handle_);
    if (array_ != nullptr) driver().cuArrayDestroy(array_);
    if (memory_ != 0) driver().cuMemFree(memory_);
  }

  /// Not in the constructor, so that the destructor frees what a failure leaves.
  void create(const TextureDescription& texture, ByteView texels) {
    const CUDA_RESOURCE_DESC resource =
        texture.is_linear_memory ? copy_to_linear_memory(texture, texels) : copy_to_array(texture, texels);
    const CUDA_TEXTURE_DESC sampler = sampler_for(texture);
    check(driver().cuTexObjectCreate(&handle_, &resource, &sampler, nullptr), kCannotMakeTexture);
  }

  [[nodiscard]] std::uint64_t handle() const override { return handle_; }

 private:
  CUDA_RESOURCE_DESC copy_to_linear_memory(const TextureDescription& texture, ByteView texels) {
    check(driver().cuMemAlloc(&memory_, texels.size()), kCannotMakeTexture);
    check(driver().cuMemcpy(memory_, reinterpret_cast<CUdeviceptr>(texels.data()), texels.size()), kCannotMakeTexture);
    CUDA_RESOURCE_DESC resource = blank_resource(CU_RESOURCE_TYPE_LINEAR);
    resource.res.linear = {memory_, array_format_of(texture.type), texture.channels, texels.size()};
    return resource;
  }

  CUDA_RESOURCE_DESC copy_to_array(const TextureDescription& texture, ByteView texels) {
    const CUDA_ARRAY3D_DESCRIPTOR array = array_for(texture);
    check(driver().cuArray3DCreate(&array_, &array), kCannotMakeTexture);
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = texels.data();
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array_;
    copy.WidthInBytes = copy.srcPitch = array.Width * texture.channels * size_of(texture.type);
    copy.Height = copy.srcHeight = std::max<std::size_t>(array.Height, 1);
    copy.Depth = std::max<std::size_t>(array.Depth, 1);
    check(driver().cuMemcpy3D(&copy), kCannotMakeTexture);
    CUDA_RESOURCE_DESC resource = blank_resource(CU_RESOURCE_TYPE_ARRAY);
    resource.res.array.hArray = array_;
    return resource;
  }

  CUdeviceptr memory_ = 0;
  CUarray array_ = nullptr;
  CUtexObject handle_ = 0;
};

}  // namespace

std::unique_ptr<Texture> make_cuda_texture(const TextureDescription& description, ByteView texels) {
#define CUBIN_REQUIRE(function) \
  if (driver().function == nullptr) unsupported("the NVIDIA driver lacks {}, which a texture needs", #function);
  CUBIN_TEXTURE_DRIVER_FUNCTIONS(CUBIN_REQUIRE)
#undef CUBIN_REQUIRE
  auto texture = std::make_unique<CudaTexture>();
  texture->create(description, texels);
  return texture;
}

}  // namespace cubin::device
