#include "image/bundle.hpp"

#include <utility>

#include "image/code_object.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

struct BundleEntry {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t id_length;
};

struct PlainBundle {
  std::vector<Image> images;  ///< Without their container.
  std::uint64_t length = 0;
};

PlainBundle read_plain_bundle(ByteView bytes) {
  if (!as_text(bytes).starts_with(kBundleMagic)) refuse("damaged: it does not start like an offload bundle");
  PlainBundle bundle;
  std::uint64_t at = kBundleMagic.size() + sizeof(std::uint64_t);
  for (auto left = read_at<std::uint64_t>(bytes, kBundleMagic.size(), "the bundle's header"); left != 0; --left) {
    const auto entry = read_at<BundleEntry>(bytes, at, "a bundle entry's header");
    const std::string_view id = as_text(slice(bytes, at + sizeof entry, entry.id_length, "a bundle entry's name"));
    at += sizeof entry + id.size();
    if (entry.size == 0) continue;  // The host's entry is empty.
    const ByteView code = slice(bytes, entry.offset, entry.size, "a bundle entry's image");
    bundle.length = std::max(bundle.length, entry.offset + entry.size);
    const bool is_bitcode = as_text(code).starts_with("BC\xc0\xde");
    if (id.find("-amdgcn-amd-amdhsa-") == std::string_view::npos || is_bitcode) continue;
    if (!is_code_object(code)) refuse("damaged: the bundle's entry for {} is not a code object", id.substr(0, 100));
    bundle.images.push_back(Image::bare(Kind::amdgpu, amd_architecture_in(id), code));
  }
  bundle.length = std::max(bundle.length, at);
  return bundle;
}

/// The whole of a compressed bundle, as if it were one image.
Image compressed_bundle_at(ByteView bytes, ExpansionBudget& budget) {
  constexpr const char* kWhat = "the compressed bundle's header";
  constexpr std::uint64_t kHashBytes = 8;
  const auto version = read_at<std::uint16_t>(bytes, 4, kWhat);
  const auto method = read_at<std::uint16_t>(bytes, 6, kWhat);
  if (version < 1 || version > 3) unsupported("compressed bundle version {} is not known; 1 to 3 are", version);
  if (method > 1) unsupported("compression method {} of a bundle is not known; zlib and zstd are", method);
  std::uint64_t at = 8;
  const auto next_size = [&]() -> std::uint64_t {
    const std::uint64_t field = std::exchange(at, at + (version == 3 ? 8 : 4));
    return version == 3 ? read_at<std::uint64_t>(bytes, field, kWhat) : read_at<std::uint32_t>(bytes, field, kWhat);
  };
  Image whole;
  whole.compression = method == 0 ? Compression::zlib : Compression::zstd;
  whole.container = version == 1 ? bytes : slice(bytes, 0, next_size(), "the compressed bundle");
  whole.size = next_size();
  budget.spend(whole.size);
  const std::size_t header_size = slice(whole.container, 0, at + kHashBytes, kWhat).size();
  whole.stored = whole.container.subspan(header_size);
  if (version == 1) {  // Its header has no total length.
    whole.stored = whole.stored.first(Decompressed::length_of(whole));
    whole.container = bytes.first(header_size + whole.stored.size());
  }
  return whole;
}

}  // namespace

std::uint64_t visit_bundle(ByteView bytes, ExpansionBudget& budget, const container::ImageVisitor& visit) {
  if (!as_text(bytes).starts_with(kCompressedBundleMagic)) {
    PlainBundle bundle = read_plain_bundle(bytes);
    for (Image& image : bundle.images) {
      image.container = bytes.first(bundle.length);
      visit(image);
    }
    return bundle.length;
  }
  Image packed = compressed_bundle_at(bytes, budget);
  packed.stream = std::make_shared<Image::SharedStream>();
  packed.stream->size = packed.size;
  const Decompressed plain(packed);
  for (const Image& part : read_plain_bundle(plain.bytes()).images) {
    Image image = packed;
    image.kind = part.kind;
    image.architecture = part.architecture;
    image.size = part.size;
    image.offset_in_stream = static_cast<std::uint64_t>(part.stored.data() - plain.bytes().data());
    visit(image);
  }
  return packed.container.size();
}

}  // namespace cubin::image
