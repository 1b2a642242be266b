// LLVM's headers must come before <elf.h>, so this file is compiled apart from the rest of its module.
#include <llvm/Object/Archive.h>
#include <llvm/Object/ELF.h>

#include <filesystem>
#include <map>

#include "container/formats.hpp"
#include "image/object_file.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

namespace fs = std::filesystem;
using LlvmElf = llvm::object::ELF64LEFile;

void check(llvm::Error error) {
  if (error) refuse("truncated or damaged: {}", llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

LlvmElf open_elf(ByteView bytes) {
  container::check_elf64_little_endian(bytes);
  return checked(LlvmElf::create(as_text(bytes)));
}

/// A BSD archive has a long name after the member's header, whose name field is then "#1/LENGTH". LLVM reads that name
/// without checking that the archive holds it.
void check_bsd_name(ByteView archive, std::uint64_t header_offset) {
  using Header = llvm::object::UnixArMemHdrType;
  const std::string_view field = as_text(archive).substr(header_offset, sizeof Header::Name);
  if (!field.starts_with("#1/")) return;
  const std::string_view length = field.substr(3, field.find(' ') - 3);
  slice(archive, header_offset + sizeof(Header), parse_unsigned(length).value_or(0), "a member's name");
}

/// A member as an archive lists it. In a thin archive it has no bytes, and its name is a path.
struct Entry {
  ArchiveMember member;
  std::uint64_t offset = 0;  ///< Of its header.

  /// When GNU ar adds an ordinary archive to a thin one, it lists each member by the path of the ordinary archive and
  /// the member's offset in it.
  std::optional<std::uint64_t> nested_offset{};
};

Entry read_entry(ByteView bytes, const llvm::object::Archive::Child& child) {
  Entry entry{.member = {}, .offset = child.getChildOffset()};
  check_bsd_name(bytes, entry.offset);
  const bool is_thin = child.getParent()->isThin();
  const llvm::StringRef field = checked(child.getRawName());
  const auto [name_field, offset_field] = field.split(':');
  if (is_thin && field.front() == '/' && !offset_field.empty()) {  // "/NAME_OFFSET:NESTED_OFFSET", which LLVM refuses.
    const std::optional<std::uint64_t> name_offset = parse_unsigned(name_field.drop_front());
    entry.nested_offset = parse_unsigned(offset_field.rtrim('/'));
    if (!name_offset || !entry.nested_offset) refuse("damaged: a member's header has a bad number");
    entry.member.name = child.getParent()->getStringTable().substr(*name_offset).split("/\n").first;
    return entry;
  }
  entry.member.name = checked(child.getName());
  if (!is_thin) entry.member.bytes = slice(bytes, child.getDataOffset(), checked(child.getSize()), "a member");
  return entry;
}

/// Without the archive's own tables of symbols and names.
std::vector<Entry> read_entries(ByteView bytes, const std::function<void(std::uint64_t)>& progress) {
  if (!container::is_archive(bytes)) refuse("this is not an archive");
  check_bsd_name(bytes, container::kArchiveMagic.size());
  const auto archive = checked(llvm::object::Archive::create({as_text(bytes), ""}));
  std::vector<Entry> entries;
  if (archive->kind() == llvm::object::Archive::K_COFF) return entries;  // A Windows library has no ELF members.
  llvm::Error error = llvm::Error::success();
  for (const auto& child : archive->children(error))
    progress(entries.emplace_back(read_entry(bytes, child)).member.bytes.size());
  check(std::move(error));
  return entries;
}

class ArchiveReader {
 public:
  explicit ArchiveReader(const std::function<void(std::uint64_t)>& progress) : progress_(progress) {}

  Archive read(ByteView bytes, const fs::path& path) {
    archive_ = {{}, bytes.size(), files_};
    add_members(bytes, path);
    container::OverlapLimit limit("members", archive_.size);  // A thin archive may list a nested member many times.
    for (const ArchiveMember& member : archive_.members) limit.spend(member.bytes.size());
    return std::move(archive_);
  }

 private:
  struct File {
    InputFile contents;
    std::map<std::uint64_t, ArchiveMember> members{};  ///< By offset, once a nested member has been asked for.
    bool is_added = false;
  };

  void add_members(ByteView bytes, const fs::path& path) {
    for (const Entry& entry : read_entries(bytes, progress_)) {
      if (as_text(bytes).starts_with(container::kThinArchiveMagic)) {
        in_context(formatted("member {}", entry.member.name), [&] { add_file(entry, path.parent_path()); });
      } else {
        archive_.members.push_back(entry.member);
      }
    }
  }

  void add_file(const Entry& entry, const fs::path& directory) {
    const fs::path path = directory / entry.member.name;
    File& file = open(path);
    const ByteView bytes = file.contents.bytes();
    if (entry.nested_offset) {
      if (file.members.empty()) {
        for (const Entry& nested : read_entries(bytes, progress_)) file.members[nested.offset] = nested.member;
      }
      const auto found = file.members.find(*entry.nested_offset);
      if (found == file.members.end()) refuse("it has changed since the thin archive was made; make that again");
      archive_.members.push_back(found->second);
    } else if (!std::exchange(file.is_added, true)) {  // Only once, since archives may refer to each other.
      if (container::is_archive(bytes)) return add_members(bytes, path);
      archive_.members.push_back({entry.member.name, bytes});
    }
  }

  File& open(const fs::path& path) {
    std::error_code error;
    const fs::path real_path = fs::canonical(path, error);
    if (error) refuse("the thin archive refers to {}, which cannot be opened: {}", path.string(), error.message());
    if (const auto known = files_->find(real_path); known != files_->end()) return known->second;
    if (!fs::is_regular_file(real_path, error)) refuse("{} is not a regular file", path.string());
    File& file = files_->emplace(real_path, File{InputFile(path)}).first->second;
    archive_.size += file.contents.bytes().size();
    return file;
  }

  const std::function<void(std::uint64_t)>& progress_;
  std::shared_ptr<std::map<fs::path, File>> files_ = std::make_shared<std::map<fs::path, File>>();
  Archive archive_;
};

}  // namespace

HostElf read_host_elf(ByteView bytes) {
  const LlvmElf file = open_elf(bytes);
  const auto sections = checked(file.sections());
  HostElf elf{std::bit_cast<Elf64_Ehdr>(file.getHeader()), {}, file.getHeader().e_shstrndx};
  if (elf.header.e_phnum != 0) check(file.program_headers().takeError());
  if (sections.empty()) return elf;

  container::StringTable names(as_bytes(checked(file.getSectionStringTable(sections))), bytes);
  if (elf.section_names_index == SHN_XINDEX) elf.section_names_index = sections.front().sh_link;
  container::OverlapLimit limit("sections", bytes.size());
  for (const auto& section : sections) {
    HostElf::Section& added = elf.sections.emplace_back();
    added.header = std::bit_cast<Elf64_Shdr>(section);
    if (elf.section_names_index != SHN_UNDEF) added.name = names.at(section.sh_name);
    if (section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS)
      added.bytes = checked(file.getSectionContents(section));
    limit.spend(added.bytes.size());
  }
  return elf;
}

std::vector<container::ElfSymbol> read_host_symbols(ByteView bytes) {
  const LlvmElf file = open_elf(bytes);
  const LlvmElf::Elf_Shdr* table = nullptr;
  llvm::ArrayRef<LlvmElf::Elf_Word> wide_indexes;
  for (const auto& section : checked(file.sections())) {
    if (section.sh_type == SHT_SYMTAB) table = &section;
    if (section.sh_type == SHT_SYMTAB_SHNDX) wide_indexes = checked(file.getSHNDXTable(section));
  }
  std::vector<container::ElfSymbol> symbols;
  if (table == nullptr) return symbols;
  container::StringTable names(as_bytes(checked(file.getStringTableForSymtab(*table))), bytes);
  const auto entries = checked(file.symbols(table));
  for (const auto& entry : entries) {
    symbols.push_back({std::bit_cast<Elf64_Sym>(entry), names.at(entry.st_name),
                       checked(file.getSectionIndex(entry, entries, wide_indexes))});
  }
  return symbols;
}

bool is_lto_object(ByteView bytes) {
  if (as_text(bytes).starts_with("BC\xc0\xde") || as_text(bytes).starts_with("\xde\xc0\x17\x0b")) return true;
  if (!container::is_elf64_little_endian(bytes)) return false;
  return llvm::any_of(read_host_elf(bytes).sections, [](const HostElf::Section& section) {
    return section.name.starts_with(".gnu.lto_") || section.name == ".llvm.lto";
  });
}

Archive read_archive(ByteView bytes, const std::string& path, const std::function<void(std::uint64_t)>& progress) {
  return ArchiveReader(progress).read(bytes, path);
}

}  // namespace cubin::image
