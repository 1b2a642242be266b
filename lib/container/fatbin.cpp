// A fatbin is a 16-byte header and then entries, each a header of its own length and a payload. NVIDIA does not
// document the layout; the fields below are those that the output of CUDA 12 and 13 shows.
#include "container/fatbin.hpp"

#include "support/error.hpp"

namespace cubin::container {
namespace {

constexpr std::string_view kMagic = "\x50\xed\x55\xba";

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;  // Padded to 8.
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  std::uint16_t minor_version;
  std::uint16_t major_version;
  std::uint32_t sm;
  std::uint32_t identifier_offset;
  std::uint32_t identifier_length;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t decompressed_size;
};
static_assert(sizeof(FatbinHeader) == 16 && sizeof(EntryHeader) == 64);

constexpr std::uint64_t kFlagLz4 = 0x2000;
constexpr std::uint64_t kFlagZstd = 0x8000;
constexpr std::uint64_t kFlagObfuscated = 0x10000;
constexpr std::uint64_t kFlagSpecific = 0x100000;
constexpr std::uint64_t kFlagFamily = 0x200000;

std::optional<Kind> kind_of(const EntryHeader& entry) {
  switch (entry.kind) {
    case 1: return Kind::ptx;
    case 2: return Kind::cubin;
    case 8: return Kind::lto;
    default: return std::nullopt;
  }
}

Image image_of(Kind kind, const EntryHeader& entry, ByteView payload, ByteView fatbin) {
  Image image{kind, {entry.sm}, payload, Compression::none, payload.size(), fatbin};
  if ((entry.flags & kFlagFamily) != 0) image.architecture.suffix = Architecture::Suffix::family;
  if ((entry.flags & kFlagSpecific) != 0) image.architecture.suffix = Architecture::Suffix::specific;
  if ((entry.flags & (kFlagLz4 | kFlagZstd)) != 0) {
    image.compression = (entry.flags & kFlagZstd) != 0 ? Compression::zstd : Compression::lz4;
    image.stored = slice(payload, 0, entry.compressed_size, "a fatbin entry's compressed data");
    image.size = entry.decompressed_size;
  }
  if ((entry.flags & kFlagObfuscated) != 0) image.compression = Compression::obfuscated;
  return image;
}

}  // namespace

bool is_fatbin(ByteView bytes) { return as_text(bytes).starts_with(kMagic); }

std::uint64_t visit_fatbin(ByteView bytes, std::uint64_t start, const ImageVisitor& visit) {
  const auto header = read_at<FatbinHeader>(bytes, start, "the fatbin header");
  if (!is_fatbin(bytes.subspan(start))) refuse("damaged: a fatbin should start at offset {}, but none does", start);
  if (header.version != 1) unsupported("fatbin version {} is not known; version 1 is", header.version);
  if (header.header_size < sizeof header) refuse("damaged: the fatbin header at offset {} is too short", start);

  const ByteView entries = slice(bytes, start + header.header_size, header.entries_size, "the fatbin's image list");
  const ByteView fatbin = bytes.subspan(start, header.header_size + entries.size());
  for (std::uint64_t offset = header.header_size; offset < fatbin.size();) {
    const auto entry = read_at<EntryHeader>(fatbin, offset, "a fatbin entry's header");
    if (entry.header_size < sizeof entry) refuse("damaged: the fatbin entry at offset {} is too short", start + offset);
    const ByteView payload = slice(fatbin, offset + entry.header_size, entry.payload_size, "a fatbin entry's image");
    if (const std::optional<Kind> kind = kind_of(entry)) visit(image_of(*kind, entry, payload, fatbin));
    offset += entry.header_size + payload.size();
  }
  return start + fatbin.size();
}

}  // namespace cubin::container
