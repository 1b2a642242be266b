// A cubin is an ELF64 file. NVIDIA does not document its flags or its own sections, so this follows the output of CUDA
// 12 and 13. Two ABI versions are in use, often in one library: 7 (CUDA 12, up to sm_90) and 8 (CUDA 12.9 for sm_100
// and later, and all of CUDA 13).
#include "container/cubin_file.hpp"

#include "support/error.hpp"

namespace cubin::container {
namespace {

constexpr std::uint8_t kFirstWideFlagsAbi = 8;

struct RecordHeader {
  std::uint8_t format;
  InfoAttribute attribute;
  std::uint16_t value;
};

constexpr std::uint8_t kFormatByte = 2;
constexpr std::uint8_t kFormatPayload = 4;  // `value` is the length of what follows.

}  // namespace

bool is_cubin(ByteView bytes) { return is_elf_for(bytes, EM_CUDA); }

ElfFile open_cubin(ByteView bytes) {
  if (!is_cubin(bytes)) refuse("damaged: it does not start like a cubin");
  ElfFile cubin(bytes);
  if (cubin.sections().empty()) refuse("damaged: it has no section table");
  static_cast<void>(cubin.length());
  return cubin;
}

Architecture architecture_of(const ElfFile& cubin) {
  const std::uint32_t flags = cubin.header().e_flags;
  const bool has_wide_flags = cubin.header().e_ident[EI_ABIVERSION] >= kFirstWideFlagsAbi;
  bool is_specific = (flags & (has_wide_flags ? 0x8 : 0x800)) != 0;
  if (const ElfSection* const compatibility = cubin.find(".nv.compat")) {
    for (const InfoRecord& record : read_info_records(cubin.data_of(*compatibility))) {
      if (record.attribute == InfoAttribute::kArchitectureSpecific) is_specific |= record.value == 1;
    }
  }
  return {(has_wide_flags ? flags >> 8 : flags) & 0xff,
          is_specific ? Architecture::Suffix::specific : Architecture::Suffix::none};
}

bool marks_spills(const ElfFile& cubin) {
  // In ABI 7, e_version is the toolkit's.
  return cubin.header().e_ident[EI_ABIVERSION] >= kFirstWideFlagsAbi || cubin.header().e_version >= 126;
}

Image cubin_at(ByteView bytes) {
  const ElfFile cubin = open_cubin(bytes);
  return Image::bare(Kind::cubin, architecture_of(cubin), bytes.first(cubin.length()));
}

std::vector<InfoRecord> read_info_records(ByteView section) {
  std::vector<InfoRecord> records;
  records.reserve(section.size() / (2 * sizeof(RecordHeader)));
  for (std::uint64_t offset = 0; offset < section.size();) {
    const auto header = read_at<RecordHeader>(section, offset, "an attribute");
    offset += sizeof header;
    InfoRecord record{header.attribute, header.value, {}};
    if (header.format == kFormatByte) record.value &= 0xff;
    if (header.format == kFormatPayload) record.payload = slice(section, offset, header.value, "an attribute's value");
    offset += record.payload.size();
    records.push_back(record);
  }
  return records;
}

}  // namespace cubin::container
