// A small reader for GPU code in ELF format: cubins and AMD code objects. It exists because the public libraries cannot
// use LLVM. Host files are read by image/object_file.hpp.
#pragma once

#include <elf.h>

#include "support/bytes.hpp"

namespace cubin::container {

struct ElfSection {
  Elf64_Shdr header;
  std::string_view name;

  /// Such as .debug_line, and NVIDIA's .nv_debug_ptx_txt and .nv.merc.debug_frame.
  [[nodiscard]] bool is_debug_information() const {
    constexpr std::string_view kMercury = ".nv.merc";
    const std::string_view plain = name.substr(name.starts_with(kMercury) ? kMercury.size() : 0);
    return plain.starts_with(".debug_") || plain.starts_with(".nv_debug");
  }
};

struct ElfSymbol {
  Elf64_Sym entry;
  std::string_view name;
  std::uint32_t section;  ///< Its index, also past 16 bits. 0 for a symbol that is undefined, absolute or common.
};

bool is_elf(ByteView bytes);
bool is_elf_for(ByteView bytes, std::uint16_t machine);
bool is_elf64_little_endian(ByteView bytes);
void check_elf64_little_endian(ByteView bytes);

/// Limits the total size of a file's parts of one kind. They may overlap, so a small file could hold gigabytes of them.
class OverlapLimit {
 public:
  /// `parts` is their name in the error, such as "sections".
  OverlapLimit(std::string_view parts, std::uint64_t file_size) : parts_(parts), bytes_left_(kRatio * file_size) {}

  void spend(std::uint64_t bytes);

 private:
  static constexpr std::uint64_t kRatio = 16;

  std::string_view parts_;
  std::uint64_t bytes_left_;
};

/// Reads names from an ELF string table that ends in a NUL.
class StringTable {
 public:
  StringTable(ByteView table, ByteView file) : table_(table), limit_("names", file.size()) {}

  std::string_view at(std::uint32_t offset);

 private:
  ByteView table_;
  OverlapLimit limit_;
};

/// Points into bytes that must outlive it. They need no alignment, and every offset is checked before it is followed.
class ElfFile {
 public:
  explicit ElfFile(ByteView bytes);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }

  /// The first section of this name, or null.
  [[nodiscard]] const ElfSection* find(std::string_view name) const;

  /// Empty for a section that has no bytes in the file.
  [[nodiscard]] ByteView data_of(const ElfSection& section) const;

  [[nodiscard]] std::vector<ElfSymbol> symbols(const ElfSection& table) const;

  /// Where the last table or section ends. Refuses a file that is cut off before that, or is far too short for
  /// all of its sections.
  [[nodiscard]] std::uint64_t length() const;

 private:
  void read_sections();
  [[nodiscard]] bool occupies_file(const Elf64_Shdr& section) const;
  [[nodiscard]] StringTable string_table(std::uint32_t index) const;

  ByteView bytes_;
  Elf64_Ehdr header_;
  std::vector<ElfSection> sections_;
};

}  // namespace cubin::container
