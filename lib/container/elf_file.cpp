#include "container/elf_file.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace cubin::container {

void OverlapLimit::spend(std::uint64_t bytes) {
  if (bytes > bytes_left_) refuse("damaged: its {} come to over {} times its size", parts_, kRatio);
  bytes_left_ -= bytes;
}

std::string_view StringTable::at(std::uint32_t offset) {
  if (offset >= table_.size()) refuse("damaged: a name lies outside its string table");
  const std::string_view name = as_text(table_).data() + offset;
  limit_.spend(name.size());
  return name;
}

bool is_elf(ByteView bytes) { return as_text(bytes).starts_with(ELFMAG); }

bool is_elf_for(ByteView bytes, std::uint16_t machine) {
  constexpr std::size_t kMachineOffset = offsetof(Elf64_Ehdr, e_machine);
  return is_elf(bytes) && bytes.size() >= kMachineOffset + sizeof machine &&
         read_at<std::uint16_t>(bytes, kMachineOffset, "the ELF header") == machine;
}

bool is_elf64_little_endian(ByteView bytes) {
  return is_elf(bytes) && bytes.size() > EI_DATA && bytes[EI_CLASS] == ELFCLASS64 && bytes[EI_DATA] == ELFDATA2LSB;
}

void check_elf64_little_endian(ByteView bytes) {
  slice(bytes, 0, sizeof(Elf64_Ehdr), "the ELF header");
  if (!is_elf(bytes)) refuse("this is not an ELF file");
  if (!is_elf64_little_endian(bytes)) refuse("this ELF file is 32-bit or big-endian, which CUDA does not support");
}

ElfFile::ElfFile(ByteView bytes) : bytes_(bytes), header_(read_at<Elf64_Ehdr>(bytes, 0, "the ELF header")) {
  check_elf64_little_endian(bytes);
  if (header_.e_shoff != 0) read_sections();
}

void ElfFile::read_sections() {
  if (header_.e_shentsize != sizeof(Elf64_Shdr)) refuse("damaged: its section headers have the wrong size");
  // Numbers that do not fit in the file header's 16 bits are kept in the null section.
  const auto null_section = read_at<Elf64_Shdr>(bytes_, header_.e_shoff, "the section table");
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : null_section.sh_size;
  const std::uint32_t names_index = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : null_section.sh_link;

  const std::uint64_t table_size = std::min<std::uint64_t>(count, bytes_.size()) * sizeof(Elf64_Shdr);
  const ByteView table = slice(bytes_, header_.e_shoff, table_size, "the section table");
  sections_.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    sections_[index].header = read_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr), "a section header");
  }
  if (names_index == SHN_UNDEF) return;
  StringTable names = string_table(names_index);
  for (ElfSection& section : sections_) section.name = names.at(section.header.sh_name);
}

const ElfSection* ElfFile::find(std::string_view name) const {
  const auto found =
      std::find_if(sections_.begin(), sections_.end(), [&](const ElfSection& section) { return section.name == name; });
  return found != sections_.end() ? &*found : nullptr;
}

bool ElfFile::occupies_file(const Elf64_Shdr& section) const {
  switch (section.sh_type) {
    case SHT_NULL:
    case SHT_NOBITS: return false;
    case 0x70000007:  // In a relocatable cubin: global, local, shared and reserved shared memory.
    case 0x70000009:
    case 0x7000000a:
    case 0x70000015: return header_.e_machine != EM_CUDA;
    default: return true;
  }
}

ByteView ElfFile::data_of(const ElfSection& section) const {
  if (!occupies_file(section.header)) return {};
  return slice(bytes_, section.header.sh_offset, section.header.sh_size,
               section.name.empty() ? "a section" : section.name);
}

StringTable ElfFile::string_table(std::uint32_t index) const {
  const bool is_table = index < sections_.size() && sections_[index].header.sh_type == SHT_STRTAB;
  const ByteView table = is_table ? data_of(sections_[index]) : ByteView();
  if (table.empty() || table.back() != 0) refuse("damaged: section {} should be a string table, but is not", index);
  return {table, bytes_};
}

std::vector<ElfSymbol> ElfFile::symbols(const ElfSection& table) const {
  const ByteView entries = data_of(table);
  if (table.header.sh_entsize != sizeof(Elf64_Sym) || entries.size() % sizeof(Elf64_Sym) != 0) {
    refuse("damaged: its symbols have the wrong size");
  }
  StringTable names = string_table(table.header.sh_link);
  ByteView wide_indexes;
  for (const ElfSection& section : sections_) {
    if (section.header.sh_type == SHT_SYMTAB_SHNDX && section.header.sh_link == &table - sections_.data()) {
      wide_indexes = data_of(section);
    }
  }

  std::vector<ElfSymbol> symbols(entries.size() / sizeof(Elf64_Sym));
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const auto entry = read_at<Elf64_Sym>(entries, index * sizeof(Elf64_Sym), "a symbol");
    std::uint32_t section = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0;
    if (entry.st_shndx == SHN_XINDEX) {
      section = read_at<std::uint32_t>(wide_indexes, index * sizeof section, "a symbol's section index");
    }
    symbols[index] = {entry, names.at(entry.st_name), section};
  }
  return symbols;
}

// The tables do not always come last: some of NVIDIA's cubins have sections after them.
std::uint64_t ElfFile::length() const {
  std::uint64_t length = sizeof header_;
  const auto cover = [&](ByteView part) {
    if (!part.empty()) length = std::max(length, static_cast<std::uint64_t>(part.data() - bytes_.data()) + part.size());
  };
  cover(slice(bytes_, header_.e_phoff, std::uint64_t{header_.e_phnum} * header_.e_phentsize, "the program table"));
  cover(slice(bytes_, header_.e_shoff, sections_.size() * sizeof(Elf64_Shdr), "the section table"));
  for (const ElfSection& section : sections_) cover(data_of(section));
  OverlapLimit limit("sections", length);
  for (const ElfSection& section : sections_) limit.spend(data_of(section).size());
  return length;
}

}  // namespace cubin::container
