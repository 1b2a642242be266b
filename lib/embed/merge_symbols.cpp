// A merged blob needs no mark. Compilers, assemblers and linkers put the symbol table after all sections of data, and a
// merge adds its sections after that. A tool that rewrites the object may point relocations at a section in place of a
// symbol, so that the end of the data could no longer move. It also restores the order, and the object is then refused.
#include "embed/merge_symbols.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace cubin::embed {

MergeSymbols::MergeSymbols(const image::HostElf& file, std::span<const container::ElfSymbol> symbols)
    : file_(file), symbols_(symbols) {
  while (symbol_table_ < file.sections.size() && file.sections[symbol_table_].header.sh_type != SHT_SYMTAB)
    ++symbol_table_;
  for (std::size_t number = 1; number < symbols.size(); ++number) {
    if (ELF64_ST_TYPE(symbols[number].entry.st_info) != STT_FILE) numbers_[symbols[number].name].push_back(number);
  }
}

void MergeSymbols::check(const Blob& blob) const {
  if (was_merged(blob)) return;
  bool is_wanted = false;
  for (const Symbol* symbol : blob.symbols()) {
    if (is_defined(symbol->name)) {
      refuse(
          "it defines `{}` already, and not by a merge with the same symbols; merge {} into the object as the compiler "
          "made it",
          symbol->name, blob.file.path());
    }
    is_wanted |= !numbers_of(symbol->name).empty();
  }
  if (!is_wanted) {
    refuse(
        "it does not refer to `{}`, so nothing could use {}; check the name, and that the code that uses it is not "
        "optimised away",
        blob.start.name, blob.file.path());
  }
}

std::span<const std::size_t> MergeSymbols::numbers_of(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found != numbers_.end() ? found->second : std::span<const std::size_t>();
}

const container::ElfSymbol* MergeSymbols::merged_earlier(std::string_view name) const {
  if (numbers_of(name).empty()) return nullptr;
  const container::ElfSymbol& symbol = symbols_[numbers_of(name).front()];
  const bool is_in_added_section = symbol.section > symbol_table_ && symbol.section < file_.sections.size() &&
                                   file_.sections[symbol.section].header.sh_type == SHT_PROGBITS;
  const bool is_local = ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL;
  return is_local && (is_in_added_section || symbol.entry.st_shndx == SHN_ABS) ? &symbol : nullptr;
}

bool MergeSymbols::is_defined(std::string_view name) const {
  return std::ranges::any_of(numbers_of(name),
                             [this](std::size_t number) { return symbols_[number].entry.st_shndx != SHN_UNDEF; });
}

bool MergeSymbols::was_merged(const Blob& blob) const {
  const container::ElfSymbol* const start = merged_earlier(blob.start.name);
  const container::ElfSymbol* const end = merged_earlier(blob.end.name);
  if (start == nullptr || end == nullptr || start->section == 0 || start->section != end->section) return false;
  if (start->entry.st_value != 0 || end->entry.st_value + 1 != file_.sections[end->section].bytes.size()) return false;
  if (!blob.size.name.empty()) return merged_earlier(blob.size.name) != nullptr;
  // The earlier merge's size symbol would keep the old size.
  return merged_earlier(blob.end.name.substr(0, blob.end.name.rfind("_end")) + "_size") == nullptr;
}

}  // namespace cubin::embed
