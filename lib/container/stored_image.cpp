#include "container/stored_image.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "support/format.hpp"

namespace cubin::container {

std::string_view name_of(Kind kind) {
  constexpr std::array kNames{"cubin", "ptx", "lto", "amdgpu"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Compression compression) {
  constexpr std::array kNames{"none", "lz4", "zstd", "obfuscated", "zlib"};
  return kNames.at(static_cast<std::size_t>(compression));
}

bool is_preferred(const Image& a, const Image& b) {
  const auto merit = [](const Image& image) {
    const auto& [sm, suffix, gfx] = image.architecture;
    return std::tuple(image.kind == Kind::cubin, sm, suffix, gfx.find("generic") == std::string::npos, gfx.size());
  };
  return merit(a) > merit(b);
}

const Image* choose_image(std::span<const Image> images, const Architecture& gpu) {
  const auto runs = [&gpu](const Image& image) {
    if (image.kind == Kind::amdgpu) return amd_code_runs_on(image.architecture.gfx, gpu.gfx);
    if (image.kind == Kind::cubin) return image.architecture.machine_code_runs_on(gpu.sm);
    return image.kind == Kind::ptx && image.architecture.ptx_runs_on(gpu.sm);
  };
  const Image* best = nullptr;
  for (const Image& image : images) {
    if (runs(image) && (best == nullptr || is_preferred(image, *best))) best = &image;
  }
  return best;
}

std::string describe(const Image& image) {
  constexpr std::array kKindNames{"cubin", "PTX", "LTO IR", "code object"};
  return formatted("{} {}", image.architecture.text(), kKindNames.at(static_cast<std::size_t>(image.kind)));
}

std::string describe_all(std::span<const Image> images) {
  std::vector<std::string> descriptions;
  for (const Image& image : images) {
    std::string text = describe(image);
    if (std::find(descriptions.begin(), descriptions.end(), text) == descriptions.end()) {
      descriptions.push_back(std::move(text));
    }
  }
  return joined(descriptions, ", ");
}

}  // namespace cubin::container
