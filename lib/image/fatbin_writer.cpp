// An entry gets the header that NVIDIA's fatbinary would write, or keeps the one that it had: that holds what the image
// does not, such as the options with which the driver is to compile PTX.
#include "image/fatbin_writer.hpp"

#include <algorithm>
#include <map>

#include "container/cubin_file.hpp"
#include "container/fatbin_layout.hpp"
#include "image/compression.hpp"
#include "image/ptx_contents.hpp"
#include "ptx/lexer.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

namespace fatbin = container::fatbin;

void pad(Bytes& bytes) { bytes.resize(align_up(bytes.size(), fatbin::kAlignment)); }

/// An entry's header, with what follows its fixed part.
struct FullHeader {
  fatbin::EntryHeader fields;
  Bytes rest{};

  void set_options(ByteView records) {
    fields.options_offset = sizeof fields;
    append(rest, bytes_of(fatbin::Options{sizeof fields + sizeof(fatbin::Options),
                                          static_cast<std::uint32_t>(records.size())}));
    rest.push_back(0);
    append(rest, records);
    pad(rest);
  }
};

void describe_cubin(ByteView bytes, FullHeader& header) {
  const container::ElfFile cubin = container::open_cubin(bytes);
  header.fields.kind = fatbin::EntryKind::cubin;
  header.fields.major_version = 1;
  header.fields.minor_version = cubin.header().e_ident[EI_ABIVERSION];
  const auto is_mercury = [](const container::ElfSection& section) { return section.name.starts_with(".nv.merc."); };
  if (std::any_of(cubin.sections().begin(), cubin.sections().end(), is_mercury))
    header.fields.flags |= fatbin::kMercury;
  const container::ElfSection* const compatibility = cubin.find(".nv.compat");
  if (compatibility != nullptr && header.fields.sm >= 100) header.set_options(cubin.data_of(*compatibility));
}

void describe_ptx(ByteView bytes, FullHeader& header) {
  ptx::Lexer lexer(ptx_text(bytes));
  lexer.expect(".version");
  const std::vector<std::string> version = split(lexer.take().text, '.');
  header.fields.kind = fatbin::EntryKind::ptx;
  header.fields.major_version = static_cast<std::uint16_t>(parse_unsigned(version.front()).value_or(0));
  header.fields.minor_version = static_cast<std::uint16_t>(parse_unsigned(version.back()).value_or(0));
  header.set_options({});
}

FullHeader header_for(const Image& image) {
  if (!image.entry_header.empty()) {
    const ByteView rest = image.entry_header.subspan(sizeof(fatbin::EntryHeader));
    return {read_at<fatbin::EntryHeader>(image.entry_header, 0, "an entry's header"), {rest.begin(), rest.end()}};
  }
  FullHeader header{{.sm = image.architecture.sm, .flags = fatbin::kLinux64}};
  if (image.architecture.suffix == Architecture::Suffix::specific) header.fields.flags |= fatbin::kSpecific;
  if (image.architecture.suffix == Architecture::Suffix::family) header.fields.flags |= fatbin::kFamily;
  if (image.kind == Kind::cubin) {
    describe_cubin(image.stored, header);
  } else if (image.kind == Kind::ptx) {
    describe_ptx(image.stored, header);
  } else {
    refuse("only cubins, PTX and what is in a fatbin already can be packed, and this is {}", describe(image));
  }
  return header;
}

/// Records the compression in `fields`.
Bytes payload_for(const Image& image, Compression compression, fatbin::EntryHeader& fields) {
  const bool is_own_entry = !image.entry_header.empty() && !image.stream;
  if (image.compression == Compression::obfuscated && is_own_entry) return {image.stored.begin(), image.stored.end()};
  Bytes plain = unpack(image);  // Also if it is not needed, since it finds damage.
  if (is_own_entry && (compression == image.compression || image.kind == Kind::unknown))
    return {image.stored.begin(), image.stored.end()};

  if (image.kind == Kind::ptx) plain.push_back(0);
  fields.flags &= ~(fatbin::kLz4 | fatbin::kZstd);
  fields.decompressed_size = fields.compressed_size = 0;
  if (compression == Compression::none) return plain;
  Bytes packed = compress(plain, compression);
  fields.flags |= compression == Compression::zstd ? fatbin::kZstd : fatbin::kLz4;
  fields.compressed_size = static_cast<std::uint32_t>(packed.size());
  fields.decompressed_size = plain.size();
  return packed;
}

Bytes entry_for(const Image& image, std::optional<Compression> compression) {
  FullHeader header = header_for(image);
  const Compression by_default = image.entry_header.empty() ? Compression::zstd : image.compression;
  Bytes payload = payload_for(image, compression.value_or(by_default), header.fields);
  pad(payload);
  header.fields.header_size = static_cast<std::uint32_t>(sizeof header.fields + header.rest.size());
  header.fields.payload_size = payload.size();
  Bytes entry;
  for (const ByteView part : {bytes_of(header.fields), ByteView(header.rest), ByteView(payload)}) append(entry, part);
  return entry;
}

Bytes code_of(const PackInput& input) {
  const Image& image = input.image;
  if (image.compression == Compression::obfuscated) return {image.stored.begin(), image.stored.end()};
  return in_context(input.origin, [&] { return unpack(image); });
}

/// A fatbin's images are alternatives, of which a driver loads one. So a second image of the same kind and architecture
/// would be lost, unless its own fatbin had both.
std::vector<const PackInput*> without_repeats(std::span<const PackInput> inputs) {
  std::vector<const PackInput*> kept;
  std::map<std::string, const PackInput*> first_by_description;
  for (const PackInput& input : inputs) {
    const PackInput& first = *first_by_description.emplace(describe(input.image), &input).first->second;
    if (first.image.container.data() == input.image.container.data()) {
      kept.push_back(&input);
    } else if (code_of(first) != code_of(input)) {
      refuse("{}; a driver would load only one of them, so link them first, or keep them in separate fatbins",
             first.origin == input.origin
                 ? formatted("{} has more than one {}", input.origin, describe(input.image))
                 : formatted("{} and {} each have their own {}", first.origin, input.origin, describe(input.image)));
    }
  }
  return kept;
}

}  // namespace

void write_fatbin(std::span<const PackInput> inputs, std::optional<Compression> compression, OutputFile& out) {
  const std::vector<const PackInput*> kept = without_repeats(inputs);
  std::vector<Bytes> entries(kept.size());
  parallel_for(kept.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    entries[index] = in_context(kept[index]->origin, [&] { return entry_for(kept[index]->image, compression); });
  });
  fatbin::Header header;
  for (const Bytes& entry : entries) header.entries_size += entry.size();
  out.write(bytes_of(header));
  for (const Bytes& entry : entries) out.write(entry);
}

}  // namespace cubin::image
