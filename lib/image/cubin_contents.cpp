// A cubin's symbols name its kernels and variables. Its .nv.info sections describe the kernels.
#include "image/cubin_contents.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "container/cubin_file.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

using container::ElfSection;
using container::ElfSymbol;
using enum container::InfoAttribute;
using container::InfoAttribute;
using container::InfoRecord;

/// What the module-wide `.nv.info` section says about one function.
struct FunctionResources {
  std::optional<std::uint32_t> registers;
  std::optional<std::uint32_t> stack;
  std::uint32_t frame = 0;
};

struct ParameterRecord {
  std::uint32_t index;
  std::uint16_t ordinal;
  std::uint16_t offset;
  std::uint32_t packed;
};

struct SymbolValue {
  std::uint32_t symbol;
  std::uint32_t value;
};

template <typename T>
T payload_as(const InfoRecord& record) {
  return read_at<T>(record.payload, 0, "an attribute's value");
}

/// The recorded offset is used, since it cannot be recomputed: alignment counts from the start of the constant bank,
/// and parameters start at a different place in that bank on each architecture.
Parameter parameter_of(InfoAttribute attribute, const ParameterRecord& record) {
  const bool is_large = attribute == kLargeParameter;
  const std::uint32_t size = is_large ? record.packed & 0xffff : record.packed >> 18;
  const std::uint32_t pointee_space = (record.packed >> (is_large ? 24 : 8)) & 15;  // 0 unless the PTX said `.ptr`.
  return {record.offset, size, pointee_space != 0 ? ParameterKind::pointer : ParameterKind::unknown};
}

/// Each annotation is a kind and the offset of an instruction.
std::uint32_t count_spills(ByteView annotations) {
  constexpr std::uint32_t kSpillOrRefill = 1;
  std::uint32_t count = 0;
  for (std::uint64_t at = 0; at + 8 <= annotations.size(); at += 8)
    count += read_at<std::uint32_t>(annotations, at, "an annotation") == kSpillOrRefill ? 1 : 0;
  return count;
}

/// Fills in the parameters, launch constraints and spills from the kernel's own section, `.nv.info.<symbol>`.
void apply_kernel_info(ByteView section, Kernel& kernel) {
  std::vector<std::pair<ParameterRecord, InfoAttribute>> parameters;  // Each with its attribute.
  LaunchConstraints& constraints = kernel.constraints;
  for (const InfoRecord& record : container::read_info_records(section)) {
    switch (record.attribute) {
      case kParameter:
      case kLargeParameter: parameters.emplace_back(payload_as<ParameterRecord>(record), record.attribute); break;
      case kLaunchBounds: constraints.max_block = payload_as<Extent>(record); break;
      case kRequiredBlock: constraints.required_block = payload_as<Extent>(record); break;
      case kClusterSize: constraints.required_cluster = payload_as<Extent>(record); break;
      case kMaxClusterRank: constraints.max_cluster_blocks = payload_as<std::uint32_t>(record); break;
      case kExplicitCluster: constraints.needs_cluster = true; break;
      case kBlocksAreClusters: constraints.grid_counts_clusters = true; break;
      case kAnnotations: kernel.spills = kernel.spills.value_or(0) + count_spills(record.payload); break;
      default: break;
    }
  }
  std::sort(parameters.begin(), parameters.end(),
            [](const auto& a, const auto& b) { return a.first.ordinal < b.first.ordinal; });
  kernel.parameters.reserve(parameters.size());
  for (const auto& [parameter, attribute] : parameters) {
    if (parameter.ordinal != kernel.parameters.size())
      refuse("damaged: parameter {} is missing", kernel.parameters.size() + 1);
    kernel.parameters.push_back(parameter_of(attribute, parameter));
  }
}

/// The result is indexed like the symbol table.
std::vector<FunctionResources> read_function_resources(ByteView section, std::size_t symbol_count) {
  constexpr std::uint32_t kUnknownStack = 0xffffffff;
  std::vector<FunctionResources> resources(symbol_count);
  for (const InfoRecord& record : container::read_info_records(section)) {
    if (record.attribute != kRegisters && record.attribute != kStackWithCallees && record.attribute != kFrameSize)
      continue;
    const auto [symbol, value] = payload_as<SymbolValue>(record);
    if (symbol >= symbol_count) refuse("damaged: .nv.info describes symbol {} of {}", symbol, symbol_count);
    if (record.attribute == kRegisters) resources[symbol].registers = value;
    if (record.attribute == kFrameSize) resources[symbol].frame = value;
    if (record.attribute == kStackWithCallees && value != kUnknownStack) resources[symbol].stack = value;
  }
  return resources;
}

constexpr std::uint8_t kKernelMark = 0x10;          // In st_other.
constexpr std::uint8_t kRelocatableObject = 13;     // The symbol type of a variable under -rdc.
constexpr std::uint64_t kMercuryFlag = 0x10000000;  // From sm_100 on: sections that repeat others in another encoding.
constexpr std::uint64_t kReservedSharedBytes = 1024;  // From sm_90 on, in the size of a linked kernel's shared section.

/// The sections that are named after a function.
struct FunctionSections {
  const ElfSection* info = nullptr;
  const ElfSection* text = nullptr;
  const ElfSection* shared = nullptr;
};

class CubinReader {
 public:
  explicit CubinReader(ByteView bytes)
      : file_(container::open_cubin(bytes)),
        reserves_shared_(file_.header().e_type == ET_EXEC && container::architecture_of(file_).sm >= 90),
        attribute_limit_("kernels' attributes", bytes.size()) {
    for (const ElfSection& section : file_.sections()) {
      if ((section.header.sh_flags & kMercuryFlag) != 0) continue;
      const auto note = [&](std::string_view prefix, const ElfSection* FunctionSections::*slot) {
        if (section.name.starts_with(prefix)) functions_[section.name.substr(prefix.size())].*slot = &section;
      };
      note(".nv.info.", &FunctionSections::info);
      note(".text.", &FunctionSections::text);
      note(".nv.shared.", &FunctionSections::shared);
    }
  }

  [[nodiscard]] Contents contents() {
    const ElfSection* const table = file_.find(".symtab");
    if (table == nullptr) refuse("damaged: it has no symbol table");
    const std::vector<ElfSymbol> symbols = file_.symbols(*table);
    const ElfSection* const info = file_.find(".nv.info");
    const std::vector<FunctionResources> resources =
        read_function_resources(info != nullptr ? file_.data_of(*info) : ByteView(), symbols.size());

    Contents contents;
    for (const ElfSection& section : file_.sections()) {
      if (section.name.starts_with(".text.")) contents.code_bytes += file_.data_of(section).size();
      if (section.is_debug_information()) contents.debug_bytes += file_.data_of(section).size();
    }
    for (std::size_t index = 0; index < symbols.size(); ++index) {
      const ElfSymbol& symbol = symbols[index];
      if (symbol.entry.st_shndx == SHN_UNDEF) continue;
      if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC && (symbol.entry.st_other & kKernelMark) != 0) {
        contents.kernels.push_back(in_context(symbol.name, [&] { return read_kernel(symbol.name, resources[index]); }));
      } else if (const auto space = space_of_variable(symbol)) {
        contents.globals.push_back({std::string(symbol.name), *space, symbol.entry.st_size});
      }
    }
    return contents;
  }

 private:
  [[nodiscard]] Kernel read_kernel(std::string_view name, const FunctionResources& resources) {
    const auto found = functions_.find(name);
    if (found == functions_.end() || found->second.info == nullptr) {
      refuse("damaged: nothing describes this kernel's parameters");
    }
    const auto& [info, text, shared] = found->second;
    Kernel kernel;
    kernel.symbol = name;
    kernel.registers = resources.registers;
    kernel.stack = resources.stack;
    kernel.frame = resources.frame;
    if (container::marks_spills(file_) || kernel.stack == 0) kernel.spills = 0;
    attribute_limit_.spend(file_.data_of(*info).size());
    apply_kernel_info(file_.data_of(*info), kernel);
    if (text != nullptr) {
      if (!kernel.registers) kernel.registers = text->header.sh_info >> 24;
      kernel.code_offset = text->header.sh_offset;
      kernel.code_size = file_.data_of(*text).size();
    }
    if (shared != nullptr) kernel.static_shared = shared->header.sh_size;
    if (reserves_shared_) kernel.static_shared -= std::min(kernel.static_shared, kReservedSharedBytes);
    return kernel;
  }

  [[nodiscard]] std::optional<Global::Space> space_of_variable(const ElfSymbol& symbol) const {
    const unsigned type = ELF64_ST_TYPE(symbol.entry.st_info);
    if ((type != STT_OBJECT && type != kRelocatableObject) || symbol.section >= file_.sections().size()) {
      return std::nullopt;
    }
    const std::string_view section = file_.sections()[symbol.section].name;
    if (section == ".nv.constant3") return Global::Space::constant;
    if (section == ".nv.global" || section == ".nv.global.init") return Global::Space::global;
    return std::nullopt;
  }

  container::ElfFile file_;
  bool reserves_shared_;
  container::OverlapLimit attribute_limit_;  // Symbols of one name share their section.
  std::unordered_map<std::string_view, FunctionSections> functions_;
};

/// Whether the driver supplies the function. Each toolkit adds some, so most are told by a prefix.
bool is_system_call(std::string_view name) {
  constexpr std::array kWhole{"__assertfail", "__profile", "free", "malloc", "vfprintf", "vprintf"};
  constexpr std::array kPrefixes{"__cuda_", "cnp", "cuda"};
  return std::ranges::count(kWhole, name) != 0 ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

/// Follows the relocations of the kernel's code and of the module's variables.
std::unordered_set<std::string_view> symbols_needed_by(std::string_view kernel, const container::ElfFile& file,
                                                       const std::vector<ElfSymbol>& symbols) {
  constexpr std::string_view kCodePrefix = ".text.";
  std::unordered_map<std::string_view, std::vector<std::string_view>> uses;  // By function, and for data by "".
  for (const ElfSection& section : file.sections()) {
    const Elf64_Shdr& header = section.header;
    if ((header.sh_type != SHT_REL && header.sh_type != SHT_RELA) || header.sh_info >= file.sections().size()) continue;
    const std::string_view user = file.sections()[header.sh_info].name;
    if (!user.starts_with(kCodePrefix) && user != ".nv.global.init" && user != ".nv.constant3") continue;
    std::vector<std::string_view>& used = uses[user.starts_with(kCodePrefix) ? user.substr(kCodePrefix.size()) : ""];
    const ByteView table = file.data_of(section);
    const std::size_t step = header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    for (std::size_t offset = 0; offset + step <= table.size(); offset += step) {
      const std::uint64_t symbol = ELF64_R_SYM(read_at<Elf64_Rel>(table, offset, "a relocation").r_info);
      if (symbol < symbols.size()) used.push_back(symbols[symbol].name);
    }
  }
  std::unordered_set<std::string_view> needed;
  for (std::vector<std::string_view> waiting{kernel, ""}; !waiting.empty();) {
    const std::string_view name = waiting.back();
    waiting.pop_back();
    if (needed.insert(name).second) waiting.insert(waiting.end(), uses[name].begin(), uses[name].end());
  }
  return needed;
}

}  // namespace

Contents read_cubin(ByteView bytes) { return CubinReader(bytes).contents(); }

std::vector<std::string> undefined_symbols(ByteView bytes, const std::string& kernel) {
  constexpr std::uint8_t kSharedMark = 0x40;  // In st_other. Dynamic shared memory is never defined.
  const container::ElfFile file = container::open_cubin(bytes);
  const ElfSection* const table = file.find(".symtab");
  if (file.header().e_type != ET_REL || table == nullptr) return {};
  const std::vector<ElfSymbol> symbols = file.symbols(*table);
  const std::unordered_set<std::string_view> needed = symbols_needed_by(kernel, file, symbols);
  std::vector<std::string> names;
  for (const auto& [entry, name, section] : symbols) {
    if (entry.st_shndx != SHN_UNDEF || ELF64_ST_BIND(entry.st_info) != STB_GLOBAL) continue;
    if (!kernel.empty() && !needed.contains(name)) continue;
    const unsigned type = ELF64_ST_TYPE(entry.st_info);
    if (type == STT_FUNC ? !is_system_call(name) : type == kRelocatableObject && (entry.st_other & kSharedMark) == 0)
      names.emplace_back(name);
  }
  return names;
}

}  // namespace cubin::image
