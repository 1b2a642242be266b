#pragma once

#include <unordered_map>

#include "embed/blob.hpp"
#include "image/object_file.hpp"

namespace cubin::embed {

/// The symbols of an object that blobs are merged into: those that it wants, and those that an earlier merge defined.
class MergeSymbols {
 public:
  /// Both must outlive this.
  MergeSymbols(const image::HostElf& file, std::span<const container::ElfSymbol> symbols);

  /// Refuses a blob that the object never refers to, or defines in another way than by an earlier merge with the same
  /// symbols. Either would link, and then run the wrong code.
  void check(const Blob& blob) const;

  /// The numbers of the symbols with this name.
  [[nodiscard]] std::span<const std::size_t> numbers_of(std::string_view name) const;

  /// The symbol, if an earlier merge may have defined it. Otherwise null.
  [[nodiscard]] const container::ElfSymbol* merged_earlier(std::string_view name) const;

 private:
  [[nodiscard]] bool is_defined(std::string_view name) const;
  [[nodiscard]] bool was_merged(const Blob& blob) const;

  const image::HostElf& file_;
  std::span<const container::ElfSymbol> symbols_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> numbers_;
  std::size_t symbol_table_ = 0;
};

}  // namespace cubin::embed
