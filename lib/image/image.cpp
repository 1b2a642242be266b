#include "image/image.hpp"

#include <algorithm>
#include <tuple>

#include "image/compression.hpp"
#include "image/cubin.hpp"
#include "image/fatbin.hpp"
#include "image/ptx_contents.hpp"
#include "image/signature.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

/// PTX is stored with padding, or at least a terminator.
std::string_view ptx_text(ByteView bytes) {
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

Image bare_image(Kind kind, Architecture architecture, ByteView file) {
  return {kind, architecture, file, Compression::none, file.size(), file};
}

Contents read_decompressed(Kind kind, ByteView bytes) {
  switch (kind) {
    case Kind::cubin: return read_cubin(bytes);
    case Kind::ptx: return contents_of(ptx::parse_module(ptx_text(bytes)));
    case Kind::lto: break;
  }
  unsupported("LTO IR cannot be read or launched; link it first");
}

}  // namespace

bool is_gpu_code(ByteView file) { return is_cubin(file) || is_fatbin(file) || ptx::looks_like_ptx(as_text(file)); }

std::vector<Image> list_images(ByteView file) {
  if (is_fatbin(file)) return list_fatbin_images(file);
  if (is_cubin(file)) return {bare_image(Kind::cubin, validate_cubin(file), file)};
  if (ptx::looks_like_ptx(as_text(file))) {
    const std::string_view target = ptx::parse_module(ptx_text(file)).target;
    const std::optional<Architecture> architecture = Architecture::parse(target);
    if (!architecture) refuse("the PTX has an unknown target, `{}`", target);
    return {bare_image(Kind::ptx, *architecture, file)};
  }
  if (file.empty()) refuse("the file is empty");
  if (as_text(file).starts_with("\177ELF"))
    refuse("this is an ELF file, but not a cubin; build it with nvcc -cubin or -fatbin");
  refuse("this is not a cubin, a fatbin or PTX");
}

const Image* choose_image(std::span<const Image> images, unsigned sm) {
  const auto runs = [sm](const Image& image) {
    if (image.kind == Kind::cubin) return image.architecture.machine_code_runs_on(sm);
    return image.kind == Kind::ptx && image.architecture.ptx_runs_on(sm);
  };
  const auto merit = [](const Image& image) {
    return std::tuple(image.kind == Kind::cubin, image.architecture.sm, image.architecture.suffix);
  };
  const Image* best = nullptr;
  for (const Image& image : images) {
    if (runs(image) && (best == nullptr || merit(image) > merit(*best))) best = &image;
  }
  return best;
}

Contents read_contents(const Image& image) {
  Contents contents = in_context(describe(image), [&] {
    if (image.compression == Compression::none) return read_decompressed(image.kind, image.stored);
    return read_decompressed(image.kind, decompress(image.compression, image.stored, image.size));
  });
  for (Kernel& kernel : contents.kernels) add_mangled_types(kernel);
  std::sort(contents.kernels.begin(), contents.kernels.end(),
            [](const Kernel& a, const Kernel& b) { return a.symbol < b.symbol; });
  return contents;
}

std::string read_ptx(const Image& image) {
  if (image.compression == Compression::none) return std::string(ptx_text(image.stored));
  return std::string(ptx_text(decompress(image.compression, image.stored, image.size)));
}

std::string describe(const Image& image) {
  constexpr std::array kKindNames{"cubin", "PTX", "LTO IR"};
  return formatted("{} {}", image.architecture.text(), kKindNames.at(static_cast<std::size_t>(image.kind)));
}

}  // namespace cubin::image
