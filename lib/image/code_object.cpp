#include "image/code_object.hpp"

#include <llvm/BinaryFormat/MsgPackReader.h>

#include <functional>
#include <limits>
#include <map>

#include "container/architecture.hpp"
#include "container/elf_file.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

/// Reads the MessagePack metadata in one pass. LLVM's document tree is not used, as it trusts the lengths in the input.
class MetadataReader {
 public:
  explicit MetadataReader(ByteView note) : reader_(llvm::StringRef(as_text(note))) {}

  /// `visit` reads the value and returns true, or returns false to have it skipped.
  void for_each_key(const std::function<bool(std::string_view)>& visit) {
    for (std::size_t left = next_of(Type::Map).Length; left != 0; --left) {
      if (!visit(text())) skip();
    }
  }

  void for_each_item(const std::function<void()>& visit) {
    for (std::size_t left = next_of(Type::Array).Length; left != 0; --left) visit();
  }

  std::string_view text() { return next_of(Type::String).Raw; }

  std::uint32_t number() {
    const llvm::msgpack::Object object = next();
    if (object.Kind != Type::UInt && object.Kind != Type::Int) damaged();
    const auto value = object.Kind == Type::UInt ? object.UInt : static_cast<std::uint64_t>(object.Int);
    if (value > std::numeric_limits<std::uint32_t>::max()) damaged();
    return static_cast<std::uint32_t>(value);
  }

  bool flag() { return next_of(Type::Boolean).Bool; }

 private:
  using Type = llvm::msgpack::Type;

  [[noreturn]] static void damaged() { refuse("damaged: the metadata of its kernels cannot be read"); }

  llvm::msgpack::Object next() {
    llvm::msgpack::Object object;
    llvm::Expected<bool> has_read = reader_.read(object);
    if (has_read && *has_read) return object;
    llvm::consumeError(has_read.takeError());
    damaged();
  }

  llvm::msgpack::Object next_of(Type type) {
    const llvm::msgpack::Object object = next();
    if (object.Kind != type) damaged();
    return object;
  }

  void skip() {
    for (std::uint64_t left = 1; left != 0; --left) {
      const llvm::msgpack::Object object = next();
      if (object.Kind == Type::Array) left += object.Length;
      if (object.Kind == Type::Map) left += 2 * object.Length;
    }
  }

  llvm::msgpack::Reader reader_;
};

/// Code that was linked in parts has a note for each.
std::vector<ByteView> metadata_notes(const container::ElfFile& file) {
  constexpr std::uint32_t kMetadata = 32;
  constexpr std::string_view kOwner{"AMDGPU\0", 7};
  std::vector<ByteView> found;
  for (const container::ElfSection& section : file.sections()) {
    const ByteView notes = section.header.sh_type == SHT_NOTE ? file.data_of(section) : ByteView();
    for (std::uint64_t offset = 0; offset < notes.size();) {
      const auto header = read_at<Elf64_Nhdr>(notes, offset, "a note's header");
      const ByteView owner = slice(notes, offset + sizeof header, header.n_namesz, "a note's name");
      offset += sizeof header + align_up(header.n_namesz, 4);
      const ByteView contents = slice(notes, offset, header.n_descsz, "a note");
      if (header.n_type == kMetadata && as_text(owner) == kOwner) found.push_back(contents);
      offset += align_up(header.n_descsz, 4);
    }
  }
  if (found.empty()) refuse("damaged: it has no note that describes its kernels");
  return found;
}

container::ElfFile open_code_object(ByteView bytes) {
  constexpr std::uint8_t kHsa = 64;
  constexpr std::uint8_t kVersion4 = 2;
  if (!is_code_object(bytes)) refuse("damaged: it does not start like an AMD code object");
  container::ElfFile file(bytes);
  static_cast<void>(file.length());
  if (file.header().e_ident[EI_OSABI] != kHsa) refuse("this AMD code is for a graphics driver, not for HIP");
  if (file.header().e_ident[EI_ABIVERSION] < kVersion4)
    unsupported("this AMD code object is of version 3 or earlier; build it with ROCm 5 or later");
  if (file.header().e_type == ET_REL) refuse("this AMD code is not linked; ld.lld -shared makes a code object of it");
  return file;
}

/// Empty for a hidden parameter, which the runtime supplies.
std::optional<Parameter> read_parameter(MetadataReader& reader) {
  Parameter parameter;
  std::string_view kind;
  reader.for_each_key([&](std::string_view key) {
    if (key == ".offset") {
      parameter.offset = reader.number();
    } else if (key == ".size") {
      parameter.size = reader.number();
    } else if (key == ".value_kind") {
      kind = reader.text();
    } else {
      return false;
    }
    return true;
  });
  if (kind.starts_with("hidden_")) return std::nullopt;
  if (kind == "global_buffer") parameter.kind = ParameterKind::pointer;
  if (kind == "by_value") parameter.kind = ParameterKind::not_pointer;
  return parameter;
}

Extent read_extent(MetadataReader& reader) {
  Extent extent{1, 1, 1};
  std::size_t axis = 0;
  reader.for_each_item([&] { extent.at(std::min(axis++, extent.size() - 1)) = reader.number(); });
  return extent;
}

Kernel read_kernel(MetadataReader& reader) {
  Kernel kernel;
  kernel.constraints.fits_any_block = true;
  bool has_dynamic_stack = false;
  reader.for_each_key([&](std::string_view key) {
    if (key == ".name") {
      kernel.symbol = reader.text();
    } else if (key == ".args") {
      reader.for_each_item([&] {
        if (const std::optional<Parameter> parameter = read_parameter(reader)) kernel.parameters.push_back(*parameter);
      });
    } else if (key == ".group_segment_fixed_size") {
      kernel.static_shared = reader.number();
    } else if (key == ".private_segment_fixed_size") {
      kernel.stack = kernel.frame = reader.number();
    } else if (key == ".uses_dynamic_stack") {
      has_dynamic_stack = reader.flag();
    } else if (key == ".vgpr_count") {
      kernel.registers = reader.number();
    } else if (key == ".vgpr_spill_count" || key == ".sgpr_spill_count") {
      kernel.spills = kernel.spills.value_or(0) + reader.number();
    } else if (key == ".max_flat_workgroup_size") {
      kernel.constraints.max_block = {reader.number(), 1, 1};
    } else if (key == ".reqd_workgroup_size") {
      kernel.constraints.required_block = read_extent(reader);
    } else {
      return false;
    }
    return true;
  });
  if (kernel.symbol.empty()) refuse("damaged: one of its kernels has no name");
  if (has_dynamic_stack) kernel.stack.reset();
  return kernel;
}

/// Excludes kernel descriptors and the compiler's own objects, such as the one behind threadIdx.
bool is_users_variable(const container::ElfSymbol& symbol) {
  const std::string_view name = symbol.name;
  return ELF64_ST_TYPE(symbol.entry.st_info) == STT_OBJECT && symbol.section != 0 && !name.starts_with("__") &&
         name.find('.') == std::string_view::npos && name.find("__HIP_") == std::string_view::npos &&
         name.find("__hip_") == std::string_view::npos;
}

/// __constant__ variables cannot be told from global ones. The symbol of a __managed__ variable is a pointer, and
/// NAME.managed has its real size.
std::vector<Global> variables_among(const std::vector<container::ElfSymbol>& symbols) {
  constexpr std::string_view kManaged = ".managed";
  std::map<std::string_view, std::uint64_t> managed_sizes;
  for (const auto& symbol : symbols) {
    if (symbol.name.ends_with(kManaged))
      managed_sizes[symbol.name.substr(0, symbol.name.size() - kManaged.size())] = symbol.entry.st_size;
  }
  std::vector<Global> variables;
  for (const container::ElfSymbol& symbol : symbols) {
    if (!is_users_variable(symbol)) continue;
    const auto managed = managed_sizes.find(symbol.name);
    const bool is_managed = managed != managed_sizes.end();
    variables.push_back({std::string(symbol.name), Global::Space::global,
                         is_managed ? managed->second : symbol.entry.st_size, is_managed});
  }
  return variables;
}

/// The metadata does not locate a kernel's code, but the function symbol of the same name does.
void locate_code(const container::ElfFile& file, const std::vector<container::ElfSymbol>& symbols,
                 std::vector<Kernel>& kernels) {
  std::map<std::string_view, Kernel*> by_symbol;
  for (Kernel& kernel : kernels) by_symbol.emplace(kernel.symbol, &kernel);
  for (const container::ElfSymbol& symbol : symbols) {
    const auto found = by_symbol.find(symbol.name);
    if (found == by_symbol.end() || symbol.section >= file.sections().size()) continue;
    const Elf64_Shdr& section = file.sections()[symbol.section].header;
    found->second->code_offset = section.sh_offset + (symbol.entry.st_value - section.sh_addr);
    found->second->code_size = symbol.entry.st_size;
  }
}

}  // namespace

bool is_code_object(ByteView bytes) { return container::is_elf_for(bytes, EM_AMDGPU); }

Architecture amd_architecture_in(std::string_view triple) {
  const auto architecture = Architecture::parse_amd(triple.substr(std::min(triple.find("gfx"), triple.size())));
  if (!architecture) refuse("damaged: `{}` names no AMD architecture", triple.substr(0, 100));
  return *architecture;
}

Image code_object_at(ByteView bytes) {
  const container::ElfFile file = open_code_object(bytes);
  std::string_view triple;
  MetadataReader reader(metadata_notes(file).front());
  reader.for_each_key([&](std::string_view key) {
    if (key == "amdhsa.target") triple = reader.text();
    return key == "amdhsa.target";
  });
  return Image::bare(Kind::amdgpu, amd_architecture_in(triple), bytes.first(file.length()));
}

void check_code_object(ByteView bytes, const Architecture& label) {
  const Architecture actual = code_object_at(bytes).architecture;
  if (container::amd_processor(actual.gfx) != container::amd_processor(label.gfx))
    refuse("damaged: the bundle's entry for {} holds code for {}", label.gfx, actual.gfx);
}

Contents read_code_object(ByteView bytes) {
  const container::ElfFile file = open_code_object(bytes);
  Contents contents;
  for (const ByteView note : metadata_notes(file)) {
    MetadataReader reader(note);
    reader.for_each_key([&](std::string_view key) {
      if (key == "amdhsa.kernels") reader.for_each_item([&] { contents.kernels.push_back(read_kernel(reader)); });
      return key == "amdhsa.kernels";
    });
  }
  for (const container::ElfSection& section : file.sections()) {
    if (section.name == ".text") contents.code_bytes += file.data_of(section).size();
    if (section.is_debug_information()) contents.debug_bytes += file.data_of(section).size();
  }
  // The runtime finds only what is exported.
  if (const container::ElfSection* const table = file.find(".dynsym")) {
    const std::vector<container::ElfSymbol> symbols = file.symbols(*table);
    contents.globals = variables_among(symbols);
    locate_code(file, symbols, contents.kernels);
  }
  return contents;
}

}  // namespace cubin::image
