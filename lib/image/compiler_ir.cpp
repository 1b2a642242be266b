// LTO IR and OptiX IR share NVVM's container: a header, a list of settings, and scrambled bitcode. NVIDIA does not
// document it; this follows the output of CUDA 12 and 13.
#include "image/compiler_ir.hpp"

#include <array>

#include "container/formats.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

constexpr std::string_view kNvvmMagic = "\xed\x43\x4e\x7f";

struct NvvmHeader {
  std::uint32_t magic;
  std::array<std::uint8_t, 8> versions;
  std::uint16_t settings_start;
  std::uint16_t level;
  std::uint32_t settings_end;
  std::uint32_t bitcode_start;
};

struct NvvmSetting {
  std::uint16_t tag;
  std::uint16_t value;
};

Image nvvm_ir_in(ByteView file) {
  constexpr std::uint16_t kOptixLevel = 2;
  constexpr std::uint16_t kArchitectureTag = 1;  // As __CUDA_ARCH__ has it.
  constexpr std::uint16_t kSpecificTag = 0x20;
  const auto header = read_at<NvvmHeader>(file, 0, "the IR's header");
  slice(file, header.bitcode_start, 1, "the IR's bitcode");
  Architecture architecture;
  for (std::uint64_t at = header.settings_start; at < header.settings_end; at += sizeof(NvvmSetting)) {
    const auto [tag, value] = read_at<NvvmSetting>(file, at, "the IR's header");
    if (tag == kArchitectureTag && architecture.sm == 0) architecture.sm = value / 10;
    if (tag == kSpecificTag && value == 1) architecture.suffix = Architecture::Suffix::specific;
  }
  return Image::bare(header.level == kOptixLevel ? Kind::optix : Kind::lto, architecture, file);
}

}  // namespace

bool is_compiler_ir(ByteView file) {
  return as_text(file).starts_with(kNvvmMagic) || as_text(file).starts_with(container::kTileIrMagic);
}

Image compiler_ir_in(ByteView file) {
  return as_text(file).starts_with(kNvvmMagic) ? nvvm_ir_in(file) : Image::bare(Kind::tile, {}, file);
}

}  // namespace cubin::image
