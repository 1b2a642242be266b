// Each blob gets a section of its own, so that --gc-sections can drop an unused one:
//
//   .rodata.NAME:  NAME_size (8 bytes), padding, NAME: the file, NAME_end: a NUL
//
// The size is a variable, not an absolute symbol, which a position-independent program would relocate. The symbols are
// hidden, so two shared libraries that embed the same name each keep their own. Nothing refers to anything, so there
// are no relocations, and the data goes straight from the input's mapping to the output.
#include "embed/object_writer.hpp"

#include <llvm/BinaryFormat/ELF.h>

#include "support/error.hpp"

namespace cubin::embed {
namespace {

namespace elf = llvm::ELF;

class StringTable {
 public:
  std::uint32_t add(std::string_view text) {
    const auto offset = static_cast<std::uint32_t>(bytes_.size());
    append(bytes_, as_bytes(text));
    bytes_.push_back(0);
    return offset;
  }

  [[nodiscard]] ByteView bytes() const { return bytes_; }

 private:
  Bytes bytes_{0};
};

struct Section {
  elf::Elf64_Shdr header{};
  Bytes head;     // Made here.
  ByteView body;  // Borrowed. Zeros follow it, up to sh_size.
};

class ObjectWriter {
 public:
  explicit ObjectWriter(const Target& target) : target_(target) {}

  void add_blob(const Blob& blob) {
    const std::uint64_t size = blob.file.bytes().size();
    Section& section = add_section(".rodata." + blob.name, elf::SHT_PROGBITS, elf::SHF_ALLOC, kAlignment);
    append(section.head, bytes_of(size));
    section.head.resize(kAlignment);
    section.body = blob.file.bytes();
    section.header.sh_size = kAlignment + size + 1;
    add_symbol(blob.name, kAlignment, size);
    add_symbol(blob.end_name(), kAlignment + size, 1);
    add_symbol(blob.size_name(), 0, sizeof size);
  }

  void write(OutputFile& out) {
    add_notes();
    add_tables();
    std::uint64_t end = sizeof(elf::Elf64_Ehdr);
    for (Section& section : std::span(sections_).subspan(1)) {
      elf::Elf64_Shdr& header = section.header;
      header.sh_size = std::max(header.sh_size, section.head.size() + section.body.size());
      header.sh_offset = align_up(end, header.sh_addralign);
      end = header.sh_offset + header.sh_size;
    }
    const elf::Elf64_Ehdr header = file_header(align_up(end, alignof(elf::Elf64_Shdr)));

    out.write(bytes_of(header));
    for (const Section& section : sections_) {
      out.pad_to(section.header.sh_offset);
      out.write(section.head);
      out.write(section.body);
    }
    out.pad_to(header.e_shoff);
    for (const Section& section : sections_) out.write(bytes_of(section.header));
  }

 private:
  Section& add_section(std::string_view name, std::uint32_t type, std::uint64_t flags, std::uint64_t alignment) {
    Section& section = sections_.emplace_back();
    section.header.sh_name = names_.add(name);
    section.header.sh_type = type;
    section.header.sh_flags = flags;
    section.header.sh_addralign = alignment;
    return section;
  }

  /// In the section that was added last.
  void add_symbol(std::string_view name, std::uint64_t offset, std::uint64_t size) {
    elf::Elf64_Sym symbol{};
    symbol.st_name = names_.add(name);
    symbol.setBindingAndType(elf::STB_GLOBAL, elf::STT_OBJECT);
    symbol.st_other = elf::STV_HIDDEN;
    symbol.st_shndx = last_section_index();
    symbol.st_value = offset;
    symbol.st_size = size;
    append(symbols_, bytes_of(symbol));
  }

  void add_notes() {
    add_section(".note.GNU-stack", elf::SHT_PROGBITS, 0, 1);  // Without it, linkers make the stack executable.
    if (target_.feature_property == 0) return;
    const std::array<std::uint32_t, 4> property{target_.feature_property, sizeof target_.features, target_.features, 0};
    const std::array<char, 4> owner{"GNU"};
    Bytes& note = add_section(".note.gnu.property", elf::SHT_NOTE, elf::SHF_ALLOC, 8).head;
    append(note, bytes_of(elf::Elf64_Nhdr{sizeof owner, sizeof property, elf::NT_GNU_PROPERTY_TYPE_0}));
    append(note, bytes_of(owner));
    append(note, bytes_of(property));
  }

  /// One string table serves symbols and sections, and comes last.
  void add_tables() {
    Section& table = add_section(".symtab", elf::SHT_SYMTAB, 0, alignof(elf::Elf64_Sym));
    table.body = symbols_;
    table.header.sh_entsize = sizeof(elf::Elf64_Sym);
    table.header.sh_info = 1;  // The first symbol that is not local.
    table.header.sh_link = last_section_index() + 1U;
    Section& strings = add_section(".strtab", elf::SHT_STRTAB, 0, 1);
    strings.body = names_.bytes();
  }

  [[nodiscard]] std::uint16_t last_section_index() const { return static_cast<std::uint16_t>(sections_.size() - 1); }

  [[nodiscard]] elf::Elf64_Ehdr file_header(std::uint64_t section_table_offset) const {
    elf::Elf64_Ehdr header{};
    std::copy_n(elf::ElfMagic, 4, header.e_ident);
    header.e_ident[elf::EI_CLASS] = elf::ELFCLASS64;
    header.e_ident[elf::EI_DATA] = elf::ELFDATA2LSB;
    header.e_ident[elf::EI_VERSION] = elf::EV_CURRENT;
    header.e_type = elf::ET_REL;
    header.e_machine = target_.machine;
    header.e_version = elf::EV_CURRENT;
    header.e_flags = target_.flags;
    header.e_ehsize = sizeof header;
    header.e_shoff = section_table_offset;
    header.e_shentsize = sizeof(elf::Elf64_Shdr);
    header.e_shnum = static_cast<std::uint16_t>(sections_.size());
    header.e_shstrndx = last_section_index();
    return header;
  }

  Target target_;
  StringTable names_;
  // Both tables start with a null entry.
  std::vector<Section> sections_ = std::vector<Section>(1);
  Bytes symbols_ = Bytes(sizeof(elf::Elf64_Sym));
};

}  // namespace

void write_object(std::span<const Blob> blobs, const Target& target, OutputFile& out) {
  constexpr std::size_t kMaxBlobs = 65000;  // Section indexes have 16 bits, and the last few are reserved.
  if (blobs.size() > kMaxBlobs)
    refuse("one object holds at most {} inputs, but {} were given", kMaxBlobs, blobs.size());
  ObjectWriter writer(target);
  for (const Blob& blob : blobs) writer.add_blob(blob);
  writer.write(out);
}

}  // namespace cubin::embed
