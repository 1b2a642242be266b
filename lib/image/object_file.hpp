// Reads the host's ELF files and archives with LLVM's libObject. LLVM's types stay out of this header: its headers are
// slow to compile, and their names clash with the macros of <elf.h>.
#pragma once

#include <functional>
#include <memory>

#include "container/elf_file.hpp"

namespace cubin::image {

/// A 64-bit little-endian object, shared library or program. It points into the bytes that it was read from.
struct HostElf {
  struct Section {
    Elf64_Shdr header;
    std::string_view name;
    ByteView bytes;  ///< Empty if the section takes no space in the file.
  };

  Elf64_Ehdr header{};
  std::vector<Section> sections;
  std::uint32_t section_names_index = 0;
};

/// Refuses a file that is truncated or damaged, or is another kind of ELF file.
HostElf read_host_elf(ByteView bytes);

/// The symbol table of such a file. Empty if it has none.
std::vector<container::ElfSymbol> read_host_symbols(ByteView bytes);

/// Whether gcc or clang made this with -flto. It then holds compiler IR, with or without machine code.
bool is_lto_object(ByteView bytes);

struct ArchiveMember {
  std::string_view name;
  ByteView bytes;
};

struct Archive {
  std::vector<ArchiveMember> members;
  std::uint64_t size = 0;             ///< Of the archive and of the files that it refers to.
  std::shared_ptr<const void> files;  ///< Keeps those files in memory.
};

/// A thin archive holds only the paths of its members, relative to its own `path`. Those files are read, and one that
/// is an archive is replaced by its members. `progress` is told the size of each member that is passed.
Archive read_archive(ByteView bytes, const std::string& path, const std::function<void(std::uint64_t)>& progress);

}  // namespace cubin::image
