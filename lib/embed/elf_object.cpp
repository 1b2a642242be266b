// New sections and strings are appended, so no index of a section and no offset of a name ever changes. Symbols do
// move, because ELF wants the local ones first: one that becomes local changes its number and that of others.
// Relocations, COMDAT groups and clang's table of significant addresses hold such numbers, and are rewritten.
#include "embed/elf_object.hpp"

#include <llvm/Support/LEB128.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace cubin::embed {
namespace {

constexpr std::uint32_t kAddressSignificanceTable = 0x6fff4c03;  // SHT_LLVM_ADDRSIG
constexpr std::uint32_t kCallGraphProfile = 0x6fff4c09;          // Its symbols are in a relocation section.
constexpr std::uint64_t kPageSize = 4096;
constexpr std::uint64_t kLargeFileAlignment = 65536;

ByteView view_of(const ElfObject::Body& body) {
  return std::visit(
      Overloaded{[](const InputFile& file) { return file.bytes(); }, [](const auto& bytes) { return ByteView(bytes); }},
      body);
}

std::uint32_t renumbered(std::uint64_t symbol, std::span<const std::uint32_t> new_numbers) {
  if (symbol >= new_numbers.size()) refuse("damaged: it refers to symbol {} of {}", symbol, new_numbers.size());
  return new_numbers[symbol];
}

void renumber_relocations(Bytes& table, std::size_t entry_size, std::span<const std::uint32_t> new_numbers) {
  for (std::size_t at = offsetof(Elf64_Rel, r_info); at < table.size(); at += entry_size) {
    auto info = read_at<std::uint64_t>(table, at, "a relocation");
    info = ELF64_R_INFO(renumbered(ELF64_R_SYM(info), new_numbers), ELF64_R_TYPE(info));
    std::memcpy(&table[at], &info, sizeof info);
  }
}

Bytes renumbered_leb128(ByteView table, std::span<const std::uint32_t> new_numbers) {
  Bytes result;
  while (!table.empty()) {
    unsigned length = 0;
    const char* error = nullptr;
    const std::uint64_t symbol = llvm::decodeULEB128(table.data(), &length, table.data() + table.size(), &error);
    if (error != nullptr) refuse("damaged: .llvm_addrsig: {}", error);
    table = table.subspan(length);
    std::array<std::uint8_t, 8> encoded{};
    append(result, std::span(encoded).first(llvm::encodeULEB128(renumbered(symbol, new_numbers), encoded.data())));
  }
  return result;
}

Elf64_Shdr table_header(std::uint32_t type, std::uint32_t link, std::uint64_t entry_size, std::uint64_t alignment) {
  Elf64_Shdr header = section_header(type, 0, alignment);
  header.sh_link = link;
  header.sh_entsize = entry_size;
  return header;
}

}  // namespace

Elf64_Shdr section_header(std::uint32_t type, std::uint64_t flags, std::uint64_t alignment) {
  Elf64_Shdr header{};
  header.sh_type = type;
  header.sh_flags = flags;
  header.sh_addralign = alignment;
  return header;
}

ElfObject::ElfObject(std::uint16_t machine, std::uint32_t flags) : sections_(1), section_names_(1) {
  std::copy_n(ELFMAG, SELFMAG, header_.e_ident);
  header_.e_ident[EI_CLASS] = ELFCLASS64;
  header_.e_ident[EI_DATA] = ELFDATA2LSB;
  header_.e_ident[EI_VERSION] = EV_CURRENT;
  header_.e_type = ET_REL;
  header_.e_machine = machine;
  header_.e_version = EV_CURRENT;
  header_.e_flags = flags;
  sections_.emplace_back(table_header(SHT_STRTAB, 0, 0, 1), Bytes{0});
  sections_.back().header.sh_name = add_string(section_names_, ".shstrtab");
  add_symbol_table();
}

ElfObject::ElfObject(const image::HostElf& file, std::span<const container::ElfSymbol> symbols)
    : header_(file.header), section_names_(file.section_names_index) {
  if (section_names_ == SHN_UNDEF || file.sections.empty()) refuse("damaged: its sections have no names");
  for (const image::HostElf::Section& section : file.sections) {
    if (section.header.sh_type == SHT_SYMTAB) {
      if (symbol_table_ != 0) refuse("damaged: it has two symbol tables");
      symbol_table_ = static_cast<std::uint32_t>(sections_.size());
    }
    sections_.emplace_back(section.header, section.bytes);
  }
  for (const container::ElfSymbol& symbol : symbols) symbols_.push_back({symbol.entry, symbol.section});
  if (symbol_table_ == 0) add_symbol_table();
  sections_.front() = Section();
}

void ElfObject::add_symbol_table() {
  const std::uint32_t names = add_section(".strtab", table_header(SHT_STRTAB, 0, 0, 1), Bytes{0});
  symbol_table_ = add_section(".symtab", table_header(SHT_SYMTAB, names, sizeof(Elf64_Sym), alignof(Elf64_Sym)));
  symbols_.resize(1);
}

std::uint32_t ElfObject::add_section(std::string_view name, Elf64_Shdr header, Body body) {
  header.sh_name = add_string(section_names_, name);
  sections_.emplace_back(header, std::move(body));
  return static_cast<std::uint32_t>(sections_.size() - 1);
}

std::uint32_t ElfObject::replace_section(std::uint32_t index, std::string_view name, Elf64_Shdr header, Body body) {
  header.sh_name = sections_.at(index).header.sh_name;
  const std::string_view names = as_text(view_of(sections_[section_names_].body));
  if (up_to_nul(names.substr(header.sh_name)) != name) header.sh_name = add_string(section_names_, name);
  sections_[index] = Section(header, std::move(body));
  return index;
}

void ElfObject::overwrite(std::uint32_t section, std::uint64_t offset, ByteView bytes) {
  slice(view_of(sections_.at(section).body), offset, bytes.size(), "a variable");
  std::ranges::copy(bytes, &editable(section)[offset]);
}

void ElfObject::add_symbol(std::string_view name, Symbol symbol) {
  symbol.entry.st_name = add_string(sections_[symbol_table_].header.sh_link, name);
  symbols_.push_back(symbol);
}

void ElfObject::replace_symbol(std::size_t index, Symbol symbol) {
  symbol.entry.st_name = symbols_.at(index).entry.st_name;
  symbols_[index] = symbol;
}

std::uint32_t ElfObject::add_string(std::uint32_t table, std::string_view text) {
  Bytes& strings = editable(table);
  const auto offset = static_cast<std::uint32_t>(strings.size());
  append(strings, as_bytes(text));
  strings.push_back(0);
  return offset;
}

Bytes& ElfObject::editable(std::uint32_t section) {
  auto& [header, body] = sections_[section];
  header.sh_size = 0;  // lay_out() will use the body's size.
  if (const auto* const borrowed = std::get_if<ByteView>(&body)) body = Bytes(borrowed->begin(), borrowed->end());
  return std::get<Bytes>(body);
}

void ElfObject::put_local_symbols_first() {
  std::vector<std::uint32_t> order(symbols_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto first_global = std::stable_partition(order.begin(), order.end(), [this](std::uint32_t number) {
    return ELF64_ST_BIND(symbols_[number].entry.st_info) == STB_LOCAL;
  });
  sections_[symbol_table_].header.sh_info = static_cast<std::uint32_t>(first_global - order.begin());

  std::vector<std::uint32_t> new_numbers(order.size());
  std::vector<Symbol> sorted;
  sorted.reserve(order.size());
  for (const std::uint32_t number : order) {
    new_numbers[number] = static_cast<std::uint32_t>(sorted.size());
    sorted.push_back(symbols_[number]);
  }
  symbols_ = std::move(sorted);
  for (std::uint32_t index = 1; index < sections_.size(); ++index) {
    if (sections_[index].header.sh_link == symbol_table_) renumber_symbols_in(index, new_numbers);
  }
}

void ElfObject::renumber_symbols_in(std::uint32_t section, std::span<const std::uint32_t> new_numbers) {
  Elf64_Shdr& header = sections_[section].header;
  switch (header.sh_type) {
    case SHT_REL: renumber_relocations(editable(section), sizeof(Elf64_Rel), new_numbers); break;
    case SHT_RELA: renumber_relocations(editable(section), sizeof(Elf64_Rela), new_numbers); break;
    case SHT_GROUP: header.sh_info = renumbered(header.sh_info, new_numbers); break;
    case kAddressSignificanceTable: {
      Bytes& table = editable(section);
      table = renumbered_leb128(table, new_numbers);
      break;
    }
    case SHT_SYMTAB_SHNDX:
    case kCallGraphProfile: break;
    default:
      refuse("section {} refers to symbols in a form that is not known (type {:#x}); link a separate object instead",
             section, header.sh_type);
  }
}

/// A section index of more than 16 bits goes into a table beside the symbols.
void ElfObject::store_symbols() {
  Bytes entries;
  Bytes wide_indexes;
  bool needs_wide_indexes = false;
  for (auto [entry, section] : symbols_) {
    const bool is_wide = section >= SHN_LORESERVE;
    if (section != 0) entry.st_shndx = static_cast<std::uint16_t>(is_wide ? SHN_XINDEX : section);
    append(entries, bytes_of(entry));
    append(wide_indexes, bytes_of(is_wide ? section : 0));
    needs_wide_indexes |= is_wide;
  }
  editable(symbol_table_) = std::move(entries);

  const auto existing = std::find_if(sections_.begin(), sections_.end(),
                                     [](const Section& section) { return section.header.sh_type == SHT_SYMTAB_SHNDX; });
  if (existing != sections_.end()) {
    editable(static_cast<std::uint32_t>(existing - sections_.begin())) = std::move(wide_indexes);
  } else if (needs_wide_indexes) {
    add_section(".symtab_shndx", table_header(SHT_SYMTAB_SHNDX, symbol_table_, 4, 4), std::move(wide_indexes));
  }
}

void ElfObject::lay_out() {
  std::uint64_t end = sizeof header_;
  for (auto& [header, body] : std::span(sections_).subspan(1)) {
    // At an aligned offset, Linux copies a large file a third faster, or shares its disk blocks instead.
    const auto* const file = std::get_if<InputFile>(&body);
    const bool is_large = file != nullptr && file->descriptor() != nullptr;
    header.sh_offset =
        align_up(end, is_large ? kLargeFileAlignment : std::clamp<std::uint64_t>(header.sh_addralign, 1, kPageSize));
    header.sh_size = std::max(header.sh_size, view_of(body).size());
    end = header.sh_offset + (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL ? 0 : header.sh_size);
  }
  header_.e_ehsize = sizeof header_;
  header_.e_shentsize = sizeof(Elf64_Shdr);
  header_.e_shoff = align_up(end, alignof(Elf64_Shdr));

  // Numbers that do not fit in the file header's 16 bits are kept in the null section.
  Elf64_Shdr& null_section = sections_.front().header;
  if (sections_.size() >= SHN_LORESERVE) null_section.sh_size = sections_.size();
  if (section_names_ >= SHN_LORESERVE) null_section.sh_link = section_names_;
  header_.e_shnum = static_cast<std::uint16_t>(null_section.sh_size != 0 ? 0 : sections_.size());
  header_.e_shstrndx = static_cast<std::uint16_t>(null_section.sh_link != 0 ? SHN_XINDEX : section_names_);
}

void ElfObject::finish() {
  put_local_symbols_first();
  store_symbols();
  lay_out();
}

void ElfObject::write(OutputFile& out) const {
  out.write(bytes_of(header_));
  for (const auto& [header, body] : sections_) {
    out.pad_to(header.sh_offset);
    std::visit(Overloaded{[&](const InputFile& file) { out.copy(file); }, [&](const auto& bytes) { out.write(bytes); }},
               body);
  }
  out.pad_to(header_.e_shoff);
  for (const Section& section : sections_) out.write(bytes_of(section.header));
}

}  // namespace cubin::embed
