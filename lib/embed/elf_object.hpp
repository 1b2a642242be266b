#pragma once

#include <variant>

#include "container/elf_file.hpp"
#include "support/output_file.hpp"

namespace cubin::embed {

/// A relocatable ELF object that sections and symbols are added to. What it already has is written back unchanged,
/// but for the numbers of its symbols.
class ElfObject {
 public:
  /// Made here, borrowed, or a whole file that is copied when the object is written.
  using Body = std::variant<Bytes, ByteView, InputFile>;

  struct Symbol {
    Elf64_Sym entry{};
    std::uint32_t section = 0;  ///< If this is 0, the entry's own index tells: undefined, absolute or common.
  };

  /// An empty one.
  ElfObject(std::uint16_t machine, std::uint32_t flags);

  /// The file's bytes must outlive this.
  explicit ElfObject(const container::ElfFile& file);

  /// Returns its index. Zeros follow the body, up to the header's size.
  std::uint32_t add_section(std::string_view name, Elf64_Shdr header, Body body = {});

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
