// A cubin is an ELF64 file. LLVM reads the tables; what NVIDIA keeps in the flags and in sections of its own is
// undocumented, and follows the output of CUDA 12 and 13. Two ABIs are in use, often in one library: 7 (CUDA 12, up to
// sm_90) and 8 (CUDA 12.9 for sm_100 and later, and all of CUDA 13).
#include "image/cubin.hpp"

#include <llvm/Object/ELF.h>

#include <unordered_map>

#include "image/nv_info.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

namespace elf = llvm::ELF;
using File = llvm::object::ELF64LEFile;
using Section = File::Elf_Shdr;
using Symbol = File::Elf_Sym;

constexpr std::uint8_t kFirstWideFlagsAbi = 8;
constexpr std::uint8_t kKernelMark = 0x10;          // In st_other.
constexpr std::uint8_t kRelocatableObject = 13;     // The symbol type of a variable under -rdc.
constexpr std::uint64_t kMercuryFlag = 0x10000000;  // From sm_100 on: sections that repeat others in another encoding.
constexpr std::uint8_t kCompatSpecific = 9;         // In .nv.compat.
constexpr std::uint64_t kReservedSharedBytes = 1024;  // From sm_90 on, in the size of a linked kernel's shared section.

template <typename T>
T checked(llvm::Expected<T> result) {
  if (!result) refuse("truncated or damaged: {}", llvm::toString(result.takeError()));
  return std::move(*result);
}

bool occupies_file(const Section& section) {
  switch (section.sh_type) {
    case elf::SHT_NULL:
    case elf::SHT_NOBITS:
    case 0x70000007:  // Global, local, shared and reserved shared memory in a relocatable cubin.
    case 0x70000009:
    case 0x7000000a:
    case 0x70000015: return false;
    default: return true;
  }
}

class Cubin {
 public:
  explicit Cubin(ByteView bytes) : bytes_(aligned(bytes)), file_(open(bytes_)), sections_(checked(file_.sections())) {
    static_cast<void>(checked(file_.program_headers()));
    const llvm::StringRef names = checked(file_.getSectionStringTable(sections_));
    for (const Section& section : sections_) {
      if ((section.sh_flags & kMercuryFlag) != 0) continue;
      const std::string_view name = checked(file_.getSectionName(section, names));
      if (occupies_file(section)) slice(bytes_, section.sh_offset, section.sh_size, name);
      by_name_.emplace(name, &section);
    }
  }

  [[nodiscard]] Architecture architecture() const {
    const std::uint32_t flags = file_.getHeader().e_flags;
    const bool has_wide_flags = file_.getHeader().e_ident[elf::EI_ABIVERSION] >= kFirstWideFlagsAbi;
    bool is_specific = (flags & (has_wide_flags ? 0x8 : 0x800)) != 0;
    for (const InfoRecord& record : read_info_records(data_of(".nv.compat"))) {
      if (record.attribute == kCompatSpecific) is_specific |= record.value == 1;
    }
    return {(has_wide_flags ? flags >> 8 : flags) & 0xff,
            is_specific ? Architecture::Suffix::specific : Architecture::Suffix::none};
  }

  [[nodiscard]] Contents contents() const {
    const Section* const table = find(".symtab");
    if (table == nullptr) refuse("damaged: it has no symbol table");
    const auto symbols = checked(file_.symbols(table));
    const llvm::StringRef names = checked(file_.getStringTableForSymtab(*table, sections_));
    const std::vector<FunctionResources> resources = read_function_resources(data_of(".nv.info"), symbols.size());
    const bool reserves_shared = file_.getHeader().e_type == elf::ET_EXEC && architecture().sm >= 90;

    Contents contents;
    for (std::size_t index = 0; index < symbols.size(); ++index) {
      const Symbol& symbol = symbols[index];
      if (symbol.isUndefined()) continue;
      std::string name = checked(symbol.getName(names)).str();
      if (symbol.getType() == elf::STT_FUNC && (symbol.st_other & kKernelMark) != 0) {
        contents.kernels.push_back(read_kernel(name, resources[index], reserves_shared));
      } else if (const auto space = space_of_variable(symbol)) {
        contents.globals.push_back({std::move(name), *space, symbol.st_size});
      }
    }
    return contents;
  }

 private:
  /// LLVM views the tables in place, and an image inside a damaged fatbin may start anywhere.
  ByteView aligned(ByteView bytes) {
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(Section) == 0) return bytes;
    aligned_copy_.assign(bytes.begin(), bytes.end());
    return aligned_copy_;
  }

  static File open(ByteView bytes) {
    if (!is_cubin(bytes)) refuse("damaged: it does not start like a cubin");
    const auto header = read_at<elf::Elf64_Ehdr>(bytes, 0, "the ELF header");
    if (header.getFileClass() != elf::ELFCLASS64) refuse("this is a 32-bit cubin, which CUDA no longer runs");
    if (header.e_shoff == 0) refuse("damaged: it has no section table");
    slice(bytes, header.e_shoff, std::max<std::uint64_t>(header.e_shnum, 1) * sizeof(Section), "the section table");
    slice(bytes, header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize, "the program table");
    if ((header.e_shoff | header.e_phoff) % alignof(Section) != 0) refuse("damaged: its tables are misaligned");
    return checked(File::create(as_text(bytes)));
  }

  [[nodiscard]] const Section* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
  }

  /// Empty if there is no such section.
  [[nodiscard]] ByteView data_of(std::string_view name) const {
    const Section* const section = find(name);
    if (section == nullptr || !occupies_file(*section)) return {};
    return bytes_.subspan(section->sh_offset, section->sh_size);
  }

  [[nodiscard]] Kernel read_kernel(const std::string& name, const FunctionResources& resources,
                                   bool reserves_shared) const {
    Kernel kernel;
    kernel.symbol = name;
    kernel.registers = resources.registers;
    kernel.stack = resources.stack;
    in_context(name, [&] {
      if (find(".nv.info." + name) == nullptr) refuse("damaged: nothing describes this kernel's parameters");
      apply_kernel_info(data_of(".nv.info." + name), kernel);
    });
    if (const Section* const text = find(".text." + name); text != nullptr && !kernel.registers) {
      kernel.registers = text->sh_info >> 24;
    }
    if (const Section* const shared = find(".nv.shared." + name)) {
      kernel.static_shared = shared->sh_size;
      if (reserves_shared) kernel.static_shared -= std::min(kernel.static_shared, kReservedSharedBytes);
    }
    return kernel;
  }

  [[nodiscard]] std::optional<Global::Space> space_of_variable(const Symbol& symbol) const {
    if (symbol.getType() != elf::STT_OBJECT && symbol.getType() != kRelocatableObject) return std::nullopt;
    if (symbol.st_shndx >= sections_.size()) return std::nullopt;
    const Section* const section = &sections_[symbol.st_shndx];
    if (section == find(".nv.constant3")) return Global::Space::constant;
    if (section == find(".nv.global") || section == find(".nv.global.init")) return Global::Space::global;
    return std::nullopt;
  }

  Bytes aligned_copy_;
  ByteView bytes_;
  File file_;
  File::Elf_Shdr_Range sections_;
  std::unordered_map<std::string_view, const Section*> by_name_;
};

}  // namespace

bool is_cubin(ByteView bytes) {
  constexpr std::size_t kMachineOffset = offsetof(elf::Elf64_Ehdr, e_machine);
  return as_text(bytes).starts_with(elf::ElfMagic) && bytes.size() >= kMachineOffset + sizeof(std::uint16_t) &&
         read_at<std::uint16_t>(bytes, kMachineOffset, "the ELF header") == elf::EM_CUDA;
}

Architecture validate_cubin(ByteView bytes) { return Cubin(bytes).architecture(); }

Contents read_cubin(ByteView bytes) { return Cubin(bytes).contents(); }

}  // namespace cubin::image
