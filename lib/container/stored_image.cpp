#include "container/stored_image.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "support/format.hpp"

namespace cubin::container {

std::string_view name_of(Kind kind) {
  constexpr std::array kNames{"cubin", "ptx", "lto"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Compression compression) {
  constexpr std::array kNames{"none", "lz4", "zstd", "obfuscated"};
  return kNames.at(static_cast<std::size_t>(compression));
}

bool is_preferred(const Image& a, const Image& b) {
  const auto merit = [](const Image& image) {
    return std::tuple(image.kind == Kind::cubin, image.architecture.sm, image.architecture.suffix);
  };
  return merit(a) > merit(b);
}

const Image* choose_image(std::span<const Image> images, unsigned sm) {
  const auto runs = [sm](const Image& image) {
    if (image.kind == Kind::cubin) return image.architecture.machine_code_runs_on(sm);
    return image.kind == Kind::ptx && image.architecture.ptx_runs_on(sm);
  };
  const Image* best = nullptr;
  for (const Image& image : images) {
    if (runs(image) && (best == nullptr || is_preferred(image, *best))) best = &image;
  }
  return best;
}

std::string describe(const Image& image) {
  constexpr std::array kKindNames{"cubin", "PTX", "LTO IR"};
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
