#include "container/fatbin.hpp"

#include <algorithm>

#include "container/fatbin_layout.hpp"
#include "support/error.hpp"

namespace cubin::container {
namespace {

using fatbin::EntryHeader;
using fatbin::EntryKind;

constexpr const char* kEntryHeader = "a fatbin entry's header";

Kind kind_of(const EntryHeader& entry) {
  switch (entry.kind) {
    case EntryKind::ptx: return Kind::ptx;
    case EntryKind::cubin: return Kind::cubin;
    case EntryKind::lto: return Kind::lto;
    case EntryKind::tile: return Kind::tile;
    default: return Kind::unknown;
  }
}

Architecture architecture_in(const EntryHeader& entry) {
  using enum Architecture::Suffix;
  if ((entry.flags & fatbin::kSpecific) != 0) return {entry.sm, specific};
  return {entry.sm, (entry.flags & fatbin::kFamily) != 0 ? family : none};
}

Image image_of(const EntryHeader& entry, ByteView header, ByteView payload, ByteView whole) {
  Image image{kind_of(entry), architecture_in(entry), payload, Compression::none, payload.size(), whole, header};
  if ((entry.flags & (fatbin::kLz4 | fatbin::kZstd)) != 0) {
    image.compression = (entry.flags & fatbin::kZstd) != 0 ? Compression::zstd : Compression::lz4;
    image.stored = slice(payload, 0, entry.compressed_size, "a fatbin entry's compressed data");
    image.size = entry.decompressed_size;
  }
  if ((entry.flags & fatbin::kObfuscated) != 0) image.compression = Compression::obfuscated;
  return image;
}

/// The header that `table` starts with. It does not state its length, but ends after its identifier and options.
ByteView listed_header(ByteView table) {
  const auto entry = read_at<EntryHeader>(table, 0, kEntryHeader);
  std::uint64_t end = sizeof entry;
  const auto cover = [&](std::uint64_t offset, std::uint64_t length) { end = std::max(end, offset + length + 1); };
  if (entry.identifier_offset != 0) cover(entry.identifier_offset, entry.identifier_length);
  if (entry.options_offset != 0) {
    const auto options = read_at<fatbin::Options>(table, entry.options_offset, kEntryHeader);
    cover(options.offset, options.length);
  }
  return slice(table, 0, align_up(end, fatbin::kAlignment), kEntryHeader);
}

/// `nvcc --concat` compresses several images as one stream. The entry's header goes on with their count, the size of
/// this table, and a header for each.
void visit_concatenated_entry(Image all, const ImageVisitor& visit) {
  if (all.compression != Compression::none) {
    all.stream = std::make_shared<Image::SharedStream>();
    all.stream->size = all.size;
  }
  const auto count = read_at<std::uint32_t>(all.entry_header, sizeof(EntryHeader), kEntryHeader);
  std::uint64_t at = sizeof(EntryHeader) + 2 * sizeof count;
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto entry = read_at<EntryHeader>(all.entry_header, at, kEntryHeader);
    if (entry.header_size > all.size || entry.payload_size > all.size - entry.header_size)
      refuse("damaged: image {} of a concatenated fatbin entry lies outside it", index + 1);
    Image image = all;
    image.kind = kind_of(entry);
    image.architecture = architecture_in(entry);
    image.size = entry.payload_size;
    image.entry_header = listed_header(all.entry_header.subspan(at));
    if (all.stream) image.offset_in_stream = entry.header_size;
    if (!all.stream) image.stored = all.stored.subspan(entry.header_size, image.size);
    visit(image);
    at += image.entry_header.size();
  }
}

}  // namespace

bool is_fatbin(ByteView bytes) { return as_text(bytes).starts_with(as_text(bytes_of(fatbin::kMagic))); }

std::uint64_t visit_fatbin(ByteView bytes, std::uint64_t start, const ImageVisitor& visit) {
  const auto header = read_at<fatbin::Header>(bytes, start, "the fatbin header");
  if (header.magic != fatbin::kMagic) refuse("damaged: a fatbin should start at offset {}, but none does", start);
  if (header.version != 1) unsupported("fatbin version {} is not known; version 1 is", header.version);
  if (header.header_size < sizeof header) refuse("damaged: the fatbin header at offset {} is too short", start);

  const ByteView entries = slice(bytes, start + header.header_size, header.entries_size, "the fatbin's image list");
  const ByteView whole = bytes.subspan(start, header.header_size + entries.size());
  for (std::uint64_t offset = header.header_size; offset < whole.size();) {
    const auto entry = read_at<EntryHeader>(whole, offset, kEntryHeader);
    if (entry.header_size < sizeof entry) refuse("damaged: the fatbin entry at offset {} is too short", start + offset);
    const ByteView payload = slice(whole, offset + entry.header_size, entry.payload_size, "a fatbin entry's image");
    const Image image = image_of(entry, whole.subspan(offset, entry.header_size), payload, whole);
    entry.kind == EntryKind::concatenated ? visit_concatenated_entry(image, visit) : visit(image);
    offset += entry.header_size + payload.size();
  }
  return start + whole.size();
}

}  // namespace cubin::container
