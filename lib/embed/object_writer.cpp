// Writes files into an ELF object, so that a program can link them without a compiler ever parsing their bytes.
//
// Each blob (an input file and its symbols) gets a section that holds the file and a NUL, with symbols for its start
// and end. A section each lets --gc-sections drop the unused ones. The sizes go into one more section, as variables: an
// absolute symbol, as objcopy makes, gets the load address added in a position-independent program. Two notes tell the
// linker that the object needs no executable stack and does not break control-flow protection. Nothing refers to
// anything else, so there are no relocations.
//
// Merging adds the same sections to an object that a compiler made. Its undefined symbols for the blobs become local
// definitions, so that two objects may embed different files under one name. Merging a name again, as a build does
// when it relinks without recompiling, replaces its section and its size.
//
// This file decides which sections and symbols there are. ElfObject (elf_object.cpp) builds the tables, renumbers the
// symbols and lays out the file. The blobs' bytes are copied only when it writes, straight from file to file.
#include "embed/object_writer.hpp"

#include <array>

#include "container/formats.hpp"
#include "embed/elf_object.hpp"
#include "embed/merge_symbols.hpp"
#include "support/error.hpp"

namespace cubin::embed {
namespace {

/// 32-bit offsets reach 2 GiB, and the rest of the program needs some of that.
bool is_beyond_reach(std::span<const Blob> blobs) {
  constexpr std::uint64_t kReach = (std::uint64_t{2048} - 128) << 20;
  return total_bytes(blobs) > kReach;
}

class BlobAdder {
 public:
  /// `host` is given when merging, and makes every symbol local.
  BlobAdder(ElfObject& object, const Placement& placement, const MergeSymbols* host)
      : object_(object), placement_(placement), host_(host) {}

  void add(std::span<const Blob> blobs, std::uint16_t machine) {
    std::vector<const Blob*> order;
    for (const Blob& blob : blobs) order.push_back(&blob);
    // Linkers put x86-64's large sections after all else. With the largest last, the others' starts stay in reach.
    const bool is_large = machine == EM_X86_64 && is_beyond_reach(blobs);
    if (is_large) {
      std::stable_sort(order.begin(), order.end(),
                       [](const Blob* a, const Blob* b) { return a->byte_count() < b->byte_count(); });
    }
    const bool is_named_large = placement_.section.starts_with(".lrodata") || placement_.section.starts_with(".ldata");
    for (const Blob* blob : order) add_data(*blob, is_large || (machine == EM_X86_64 && is_named_large));
    add_size_variables(blobs);
  }

 private:
  void add_data(const Blob& blob, bool is_large) {
    constexpr std::uint64_t kLargeFlag = 0x10000000;  // SHF_X86_64_LARGE
    std::string name = placement_.section;
    if (name.empty()) {
      name = formatted(".{}{}.{}", is_large ? "l" : "", placement_.is_writable ? "data" : "rodata",
                       blob.start.name.empty() ? "blob" : blob.start.name);
    }
    const std::uint64_t flags =
        (placement_.is_loaded ? SHF_ALLOC : 0) | (placement_.is_writable ? SHF_WRITE : 0) | (is_large ? kLargeFlag : 0);
    const std::uint64_t size = blob.byte_count();
    Elf64_Shdr header = section_header(SHT_PROGBITS, flags, placement_.alignment);
    header.sh_size = size + 1;
    const container::ElfSymbol* const earlier = merged_earlier(blob.start);
    const std::uint32_t section = earlier != nullptr
                                      ? object_.replace_section(earlier->section, name, header, blob.file)
                                      : object_.add_section(name, header, blob.file);
    // A copy relocation copies as many bytes as an exported symbol's size says, so that size must include the NUL.
    define(blob.start, section, 0, placement_.visibility == Visibility::by_default ? size + 1 : size);
    define(blob.end, section, size, 1);
    if (blob.size_type == SizeType::absolute) define(blob.size, 0, size, 0);
  }

  void add_size_variables(std::span<const Blob> blobs) {
    std::vector<const Blob*> sized;
    Bytes sizes;  // Little-endian, so a u32 is the first half of a u64.
    for (const Blob& blob : blobs) {
      if (!blob.has_size_variable()) continue;
      if (const container::ElfSymbol* const earlier = merged_earlier(blob.size); earlier && earlier->section != 0) {
        object_.overwrite(earlier->section, earlier->entry.st_value, bytes_of(blob.byte_count()));
        define_size(blob, earlier->section, earlier->entry.st_value);
      } else {
        sized.push_back(&blob);
        append(sizes, bytes_of(blob.byte_count()));
      }
    }
    if (sized.empty()) return;
    const std::uint32_t section = object_.add_section(".rodata", section_header(SHT_PROGBITS, SHF_ALLOC, 8), sizes);
    for (std::size_t index = 0; index < sized.size(); ++index) define_size(*sized[index], section, 8 * index);
  }

  void define_size(const Blob& blob, std::uint32_t section, std::uint64_t offset) {
    define(blob.size, section, offset, blob.size_type == SizeType::u32 ? 4 : 8);
  }

  [[nodiscard]] const container::ElfSymbol* merged_earlier(const Symbol& symbol) const {
    return host_ != nullptr ? host_->merged_earlier(symbol.name) : nullptr;
  }

  /// Section 0 makes the symbol absolute.
  void define(const Symbol& symbol, std::uint32_t section, std::uint64_t value, std::uint64_t size) {
    constexpr std::array<std::uint8_t, 3> kBindings{STB_GLOBAL, STB_WEAK, STB_LOCAL};
    constexpr std::array<std::uint8_t, 3> kVisibilities{STV_HIDDEN, STV_PROTECTED, STV_DEFAULT};
    if (symbol.name.empty()) return;
    const Binding binding = host_ != nullptr ? Binding::local : symbol.binding;
    ElfObject::Symbol defined{.section = section};
    defined.entry.st_info =
        ELF64_ST_INFO(kBindings.at(static_cast<std::size_t>(binding)), section != 0 ? STT_OBJECT : STT_NOTYPE);
    if (binding != Binding::local)
      defined.entry.st_other = kVisibilities.at(static_cast<std::size_t>(placement_.visibility));
    defined.entry.st_shndx = SHN_ABS;
    defined.entry.st_value = value;
    defined.entry.st_size = size;
    if (host_ == nullptr || host_->numbers_of(symbol.name).empty()) return object_.add_symbol(symbol.name, defined);
    for (const std::size_t number : host_->numbers_of(symbol.name)) object_.replace_symbol(number, defined);
  }

  ElfObject& object_;
  const Placement& placement_;
  const MergeSymbols* host_;
};

void add_notes(ElfObject& object, const Target& target) {
  // Without this one, linkers make the stack executable.
  object.add_section(".note.GNU-stack", section_header(SHT_PROGBITS, 0, 1));
  if (target.feature_property == 0) return;
  const std::array<std::uint32_t, 4> property{target.feature_property, sizeof target.features, target.features, 0};
  const std::array<char, 4> owner{"GNU"};
  Bytes note;
  append(note, bytes_of(Elf64_Nhdr{sizeof owner, sizeof property, NT_GNU_PROPERTY_TYPE_0}));
  append(note, bytes_of(owner));
  append(note, bytes_of(property));
  object.add_section(".note.gnu.property", section_header(SHT_NOTE, SHF_ALLOC, 8), note);
}

image::HostElf open_mergeable(ByteView bytes, const std::optional<Target>& target) {
  if (image::is_lto_object(bytes)) {
    refuse(
        "this is an LTO object, whose code is made only at the link; compile it with -fno-lto, or link a separate "
        "object");
  }
  if (container::is_archive(bytes)) refuse("this is an archive; merge into one of its objects");
  if (!container::is_elf(bytes)) refuse("this is not an ELF object");
  image::HostElf file = image::read_host_elf(bytes);
  if (file.header.e_type != ET_REL || !is_known_machine(file.header.e_machine) || file.header.e_phnum != 0) {
    refuse("this is not a relocatable object for {}, such as `cc -c` makes", kProcessorNames);
  }
  if (target && target->machine != file.header.e_machine) refuse("this object is for another processor than --target");
  return file;
}

}  // namespace

void write_object(std::span<const Blob> blobs, const Placement& placement, const Target& target, OutputFile& out) {
  ElfObject object(target.machine, target.flags);
  BlobAdder(object, placement, nullptr).add(blobs, target.machine);
  add_notes(object, target);
  object.finish();
  object.write(out);
}

void write_merged(std::span<const Blob> blobs, const Placement& placement, const InputFile& host,
                  const std::optional<Target>& target, OutputFile& out) {
  const ElfObject merged = in_context(host.path(), [&] {
    const image::HostElf file = open_mergeable(host.bytes(), target);
    const std::vector<container::ElfSymbol> symbols = image::read_host_symbols(host.bytes());
    const MergeSymbols host_symbols(file, symbols);
    for (const Blob& blob : blobs) host_symbols.check(blob);
    ElfObject object(file, symbols);
    BlobAdder(object, placement, &host_symbols).add(blobs, file.header.e_machine);
    object.finish();
    return object;
  });
  merged.write(out);
}

std::optional<std::string> advice_on_size(std::span<const Blob> blobs) {
  if (!is_beyond_reach(blobs)) return std::nullopt;
  return "the data is near or above 2 GiB, beyond the reach of ordinary code. On x86-64, compile the code that refers "
         "to it with -mcmodel=medium, and link with bfd, gold or lld 17 and later; elsewhere it needs -mcmodel=large";
}

}  // namespace cubin::embed
