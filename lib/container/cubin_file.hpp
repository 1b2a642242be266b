#pragma once

#include "container/elf_file.hpp"
#include "container/stored_image.hpp"

namespace cubin::container {

/// Whether the bytes start like an ELF file for NVIDIA GPUs.
bool is_cubin(ByteView bytes);

/// Checks that the cubin that `bytes` start with is all there.
ElfFile open_cubin(ByteView bytes);

Architecture architecture_of(const ElfFile& cubin);

/// The cubin that `bytes` start with, without what follows it.
Image cubin_at(ByteView bytes);

/// An attribute in a cubin's .nv.info or .nv.compat sections.
struct InfoRecord {
  std::uint8_t attribute = 0;
  std::uint16_t value = 0;  ///< Of a record without a payload.
  ByteView payload;
};

std::vector<InfoRecord> read_info_records(ByteView section);

}  // namespace cubin::container
