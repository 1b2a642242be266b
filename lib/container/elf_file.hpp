// The tables of a 64-bit little-endian ELF file: a cubin, or a host's object, library or program.
#pragma once

#include <elf.h>

#include "support/bytes.hpp"

namespace cubin::container {

struct ElfSection {
  Elf64_Shdr header;
  std::string_view name;
};

struct ElfSymbol {
  Elf64_Sym entry;
  std::string_view name;
  std::uint32_t section;  ///< Its index, also past 16 bits. 0 for a symbol that is undefined, absolute or common.
};

bool is_elf(ByteView bytes);
bool is_elf_for(ByteView bytes, std::uint16_t machine);

/// Whether it is also of the one kind that ElfFile reads.
bool is_elf64_little_endian(ByteView bytes);

/// Whether this is what gcc or clang make with -flto, in place of machine code or beside it.
bool is_lto_object(ByteView bytes);

/// Views bytes that must outlive it. They may start at any address, as they do in archives and in data sections.
/// Every offset is checked before it is followed.
class ElfFile {
 public:
  explicit ElfFile(ByteView bytes);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }
  [[nodiscard]] std::uint32_t section_names_index() const { return names_index_; }

  /// The first section of this name, or null.
  [[nodiscard]] const ElfSection* find(std::string_view name) const;

  /// Empty for a section that has no bytes in the file.
  [[nodiscard]] ByteView data_of(const ElfSection& section) const;

  [[nodiscard]] std::vector<ElfSymbol> symbols(const ElfSection& table) const;

  /// Where the last table or section ends. Refuses a file that is cut off before that.
  [[nodiscard]] std::uint64_t length() const;

 private:
  void read_sections();
  [[nodiscard]] bool occupies_file(const Elf64_Shdr& section) const;
  [[nodiscard]] ByteView string_table(std::uint32_t index) const;

  ByteView bytes_;
  Elf64_Ehdr header_;
  std::vector<ElfSection> sections_;
  std::uint32_t names_index_ = 0;
};

}  // namespace cubin::container
