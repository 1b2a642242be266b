// A fatbin is a 16-byte header and then entries, each a header of its own length and a payload. NVIDIA does not
// document the layout; the fields below are those that the output of CUDA 12 and 13 shows.
#pragma once

#include <cstdint>

namespace cubin::container::fatbin {

inline constexpr std::uint32_t kMagic = 0xba55ed50;
inline constexpr std::uint64_t kAlignment = 8;  ///< Of headers and payloads.

struct Header {
  std::uint32_t magic = kMagic;
  std::uint16_t version = 1;
  std::uint16_t header_size = 16;
  std::uint64_t entries_size = 0;
};

enum class EntryKind : std::uint16_t { ptx = 1, cubin = 2, lto = 8, tile = 0x80, concatenated = 0x100 };

/// The identifier (the source's name) and the options follow it. Offsets count from its start.
struct EntryHeader {
  EntryKind kind{};
  std::uint16_t version = 0x0101;
  std::uint32_t header_size = 0;  ///< In a concatenated entry's table: where the image is in the shared stream.
  std::uint64_t payload_size = 0;
  std::uint32_t compressed_size = 0;
  std::uint32_t options_offset = 0;  ///< Of an Options, or 0.
  std::uint16_t minor_version = 0;
  std::uint16_t major_version = 0;
  std::uint32_t sm = 0;
  std::uint32_t identifier_offset = 0;
  std::uint32_t identifier_length = 0;
  std::uint64_t flags = 0;
  std::uint64_t reserved = 0;
  std::uint64_t decompressed_size = 0;
};
static_assert(sizeof(Header) == 16 && sizeof(EntryHeader) == 64);

/// Locates the assembler's options for PTX, or a cubin's compatibility records. Either takes `length` + 1 bytes.
struct Options {
  std::uint32_t offset = 0;
  std::uint32_t length = 0;
};

inline constexpr std::uint64_t kLinux64 = 0x11;
inline constexpr std::uint64_t kLz4 = 0x2000;
inline constexpr std::uint64_t kZstd = 0x8000;
inline constexpr std::uint64_t kObfuscated = 0x10000;
inline constexpr std::uint64_t kSpecific = 0x100000;
inline constexpr std::uint64_t kFamily = 0x200000;
inline constexpr std::uint64_t kMercury = 0x1000000;  ///< The cubin has .nv.merc sections.

}  // namespace cubin::container::fatbin
