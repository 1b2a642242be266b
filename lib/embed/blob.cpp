#include "embed/blob.hpp"

#include <unistd.h>

#include <limits>
#include <unordered_map>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::embed {
namespace {

bool is_keyword(std::string_view name) {
  constexpr std::string_view kKeywords =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
      " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
      " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
      " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
      " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
      " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
      " volatile wchar_t while xor xor_eq _Bool _Complex"
      " linux unix size_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t ";
  return kKeywords.find(formatted(" {} ", name)) != std::string_view::npos;
}

std::string default_name(const std::string& path, Scheme scheme) {
  const std::string name = underscored(path.substr(path.rfind('/') + 1));
  return scheme != Scheme::plain || (is_identifier(name) && !is_keyword(name)) ? name : "_" + name;
}

Blob open_blob(const std::string& argument, const Naming& naming, std::size_t mapped_above) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || ::access(argument.c_str(), F_OK) == 0) {  // As in out/sm=90/kernels.cubin.
    return Blob::named(InputFile(argument, mapped_above), default_name(argument, naming.scheme), naming.scheme,
                       naming.size_type);
  }
  const std::string name = argument.substr(0, equals);
  const bool stands_alone = naming.scheme == Scheme::plain;  // The others put a prefix before it.
  if (name.empty() || !is_identifier(stands_alone ? name : "_" + name)) {
    refuse("{}: there is no such file, and `{}` is not a C identifier to name one with", argument, name);
  }
  if (stands_alone && is_keyword(name))
    refuse("{}: `{}` is a keyword of C or C++; choose another name", argument, name);
  return Blob::named(InputFile(argument.substr(equals + 1), mapped_above), name, naming.scheme, naming.size_type);
}

/// All at once, so that two symbols may trade names.
void rename_symbols(std::span<Blob> blobs, std::span<const std::string> renames) {
  if (renames.empty()) return;
  std::unordered_map<std::string, Symbol*> by_old_name;
  for (Blob& blob : blobs) {
    for (Symbol* symbol : blob.symbols()) by_old_name.emplace(symbol->name, symbol);
  }
  for (const std::string& rename : renames) {
    const std::size_t equals = rename.find('=');
    if (equals == std::string::npos) refuse("--rename {}: write OLD=NEW", rename);
    const std::string old_name = rename.substr(0, equals);
    const std::string new_name = rename.substr(equals + 1);
    const auto found = by_old_name.find(old_name);
    if (found == by_old_name.end()) {
      refuse("--rename {}: there is no symbol `{}`; those of {} are {}", rename, old_name, blobs.front().file.path(),
             joined(blobs.front().symbols(), ", ", [](const Symbol* symbol) { return symbol->name; }));
    }
    if (found->second == nullptr) refuse("--rename {}: `{}` is renamed twice", rename, old_name);
    if (!is_identifier(new_name)) refuse("--rename {}: `{}` is not a C identifier", rename, new_name);
    if (is_keyword(new_name)) refuse("--rename {}: `{}` is a keyword of C or C++", rename, new_name);
    std::exchange(found->second, nullptr)->name = new_name;
  }
}

template <typename Pointer>
std::vector<Pointer> present(std::vector<Pointer> symbols) {
  std::erase_if(symbols, [](Pointer symbol) { return symbol->name.empty(); });
  return symbols;
}

}  // namespace

Blob Blob::named(InputFile file, const std::string& name, Scheme scheme, std::optional<SizeType> size_type) {
  std::string stem = name;
  if (scheme == Scheme::objcopy) {
    stem = "_binary_" + name;
    size_type = size_type.value_or(SizeType::absolute);
  } else if (scheme == Scheme::tvm_ffi) {
    stem = "__tvm_ffi__cubin_" + name;
    size_type = size_type.value_or(SizeType::none);
  }
  if (size_type == SizeType::u32 && file.bytes().size() > std::numeric_limits<std::uint32_t>::max()) {
    refuse("{}: its size, {} bytes, does not fit in a u32", file.path(), file.bytes().size());
  }
  return {std::move(file),
          {scheme == Scheme::objcopy ? stem + "_start" : stem},
          {stem + "_end"},
          {size_type == SizeType::none ? "" : stem + "_size"},
          size_type.value_or(SizeType::u64)};
}

std::vector<Symbol*> Blob::symbols() { return present<Symbol*>({&start, &end, &size}); }

std::vector<const Symbol*> Blob::symbols() const { return present<const Symbol*>({&start, &end, &size}); }

std::vector<Blob> open_blobs(std::span<const std::string> arguments, const Naming& naming) {
  std::vector<Blob> blobs;
  blobs.reserve(arguments.size());
  for (const std::string& argument : arguments) {
    // Reading each input into fresh memory would cost more than writing it out, so inputs are mapped, within the limit
    // of 65,530 mappings for a process.
    blobs.push_back(open_blob(argument, naming, blobs.size() < 50'000 ? 4096 : std::size_t{16} << 20));
  }
  rename_symbols(blobs, naming.renames);
  check_distinct(blobs);
  return blobs;
}

std::string underscored(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return !is_identifier_part(c); }, '_');
  return text;
}

std::uint64_t total_bytes(std::span<const Blob> blobs) {
  std::uint64_t total = 0;
  for (const Blob& blob : blobs) total += blob.byte_count();
  return total;
}

void check_distinct(std::span<const Blob> blobs) {
  std::unordered_map<std::string_view, const Blob*> definers;
  for (const Blob& blob : blobs) {
    for (const Symbol* symbol : blob.symbols()) {
      const auto [entry, is_new] = definers.emplace(symbol->name, &blob);
      if (is_new) continue;
      if (entry->second == &blob) refuse("{}: two of its symbols would be named `{}`", blob.file.path(), symbol->name);
      refuse("{} and {} would both define `{}`; name one of them with NAME=FILE", entry->second->file.path(),
             blob.file.path(), symbol->name);
    }
  }
}

}  // namespace cubin::embed
