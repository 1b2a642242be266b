#pragma once

#include <variant>

#include "image/object_file.hpp"
#include "support/output_file.hpp"

namespace cubin::embed {

Elf64_Shdr section_header(std::uint32_t type, std::uint64_t flags, std::uint64_t alignment);

/// A relocatable ELF object that sections and symbols can be added to. Its other contents are written back
/// unchanged, except that symbols are renumbered.
class ElfObject {
 public:
  /// A section's contents: owned bytes, borrowed bytes, or a whole file that is copied when the object is written.
  using Body = std::variant<Bytes, ByteView, InputFile>;

  struct Symbol {
    Elf64_Sym entry{};
    std::uint32_t section = 0;  ///< If 0, entry.st_shndx applies: undefined, absolute or common.
  };

  /// An empty object.
  ElfObject(std::uint16_t machine, std::uint32_t flags);

  /// An existing object, whose bytes must outlive this.
  ElfObject(const image::HostElf& file, std::span<const container::ElfSymbol> symbols);

  /// Returns the section's index. The body is padded with zeros to the size in the header.
  std::uint32_t add_section(std::string_view name, Elf64_Shdr header, Body body = {});

  /// Returns `index`. The section's symbols stay as they are.
  std::uint32_t replace_section(std::uint32_t index, std::string_view name, Elf64_Shdr header, Body body);

  /// The bytes must lie within the section.
  void overwrite(std::uint32_t section, std::uint64_t offset, ByteView bytes);

  void add_symbol(std::string_view name, Symbol symbol);

  /// Whatever referred to the old symbol refers to the new one.
  void replace_symbol(std::size_t index, Symbol symbol);

  /// Builds the tables. Nothing may be added afterwards.
  void finish();
  void write(OutputFile& out) const;

 private:
  struct Section {
    Section() = default;
    template <typename Contents>
    Section(const Elf64_Shdr& its_header, Contents&& contents)
        : header(its_header), body(std::forward<Contents>(contents)) {}

    Elf64_Shdr header{};
    Body body{};
  };

  void add_symbol_table();
  std::uint32_t add_string(std::uint32_t table, std::string_view text);
  Bytes& editable(std::uint32_t section);
  void put_local_symbols_first();
  void renumber_symbols_in(std::uint32_t section, std::span<const std::uint32_t> new_numbers);
  void store_symbols();
  void lay_out();

  Elf64_Ehdr header_{};
  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
  std::uint32_t section_names_ = 0;
  std::uint32_t symbol_table_ = 0;
};

}  // namespace cubin::embed
