#pragma once

#include "container/elf_file.hpp"
#include "container/stored_image.hpp"

namespace cubin::container {

/// Whether the bytes start like an ELF file for NVIDIA GPUs.
bool is_cubin(ByteView bytes);

/// Opens the cubin at the start of `bytes`, and refuses it if it is truncated.
ElfFile open_cubin(ByteView bytes);

Architecture architecture_of(const ElfFile& cubin);

/// Whether the assembler that made it marks spills, as those of CUDA 12.6 and later do.
bool marks_spills(const ElfFile& cubin);

/// The cubin that `bytes` start with, without what follows it.
Image cubin_at(ByteView bytes);

/// The record types that this project reads.
enum class InfoAttribute : std::uint8_t {
  kLaunchBounds = 0x05,
  kArchitectureSpecific = 0x09,  // In .nv.compat.
  kRequiredBlock = 0x10,
  kFrameSize = 0x11,
  kStackWithCallees = 0x12,
  kParameter = 0x17,
  kRegisters = 0x2f,
  kClusterSize = 0x3d,
  kExplicitCluster = 0x3e,
  kMaxClusterRank = 0x3f,
  kLargeParameter = 0x45,  // Replaces kParameter once the parameters total more than 4352 bytes.
  kAnnotations = 0x55,
  kBlocksAreClusters = 0x5b,
};

/// An attribute in a cubin's .nv.info or .nv.compat sections.
struct InfoRecord {
  InfoAttribute attribute{};
  std::uint16_t value = 0;  ///< Used when there is no payload.
  ByteView payload;
};

std::vector<InfoRecord> read_info_records(ByteView section);

}  // namespace cubin::container
