#include "container/stored_image.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "support/format.hpp"

namespace cubin::container {
namespace {

struct KindNames {
  std::string_view in_reports;
  std::string_view in_messages;
  std::string_view extension;
};

constexpr auto kKindNames = std::to_array<KindNames>({
    {"cubin", "cubin", "cubin"},
    {"ptx", "PTX", "ptx"},
    {"lto", "LTO IR", "ltoir"},
    {"amdgpu", "code object", "hsaco"},
    {"tile", "Tile IR", "tilebc"},
    {"optix", "OptiX IR", "optixir"},
    {"unknown", "entry of unknown kind", "bin"},
});

const KindNames& names_of(Kind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

}  // namespace

std::string_view name_of(Kind kind) { return names_of(kind).in_reports; }

Kind kind_named(std::string_view name) {
  const auto* const found = std::find_if(kKindNames.begin(), kKindNames.end(),
                                         [&](const KindNames& names) { return names.in_reports == name; });
  return found != kKindNames.end() ? static_cast<Kind>(found - kKindNames.begin()) : Kind::unknown;
}

std::string_view extension_of(Kind kind) { return names_of(kind).extension; }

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
  std::string text(names_of(image.kind).in_messages);
  if (image.kind == Kind::unknown && !image.entry_header.empty())
    text += formatted(" {:#x}", read_at<std::uint16_t>(image.entry_header, 0, "an entry's kind"));
  return image.architecture == Architecture() ? text : formatted("{} {}", image.architecture.text(), text);
}

std::string describe_all(std::span<const Image> images) {
  constexpr std::size_t kMaxListed = 64;
  std::set<std::string> seen;
  std::vector<std::string> descriptions;
  for (const Image& image : images) {
    if (const auto [text, is_new] = seen.insert(describe(image)); is_new) descriptions.push_back(*text);
  }
  return joined_up_to(kMaxListed, descriptions, ", ");
}

}  // namespace cubin::container
