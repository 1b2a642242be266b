#include "audit/inventory.hpp"

#include "image/signature.hpp"

namespace cubin::audit {
namespace {

/// Under -rdc, nvcc puts a prefix before the symbol of a static kernel: __nv_static_N__, then N characters and an
/// underscore.
std::string without_static_prefix(const std::string& symbol) {
  const std::size_t mangled = symbol.starts_with("__nv_static_") ? symbol.find("__Z", 1) : std::string::npos;
  return mangled != std::string::npos ? symbol.substr(mangled + 1) : symbol;
}

bool has_hash(std::string_view symbol) {
  return symbol.starts_with("__nv_static_") || symbol.find("_GLOBAL__N") != std::string_view::npos ||
         symbol.find("_INTERNAL_") != std::string_view::npos;
}

}  // namespace

bool operator<(const Target& a, const Target& b) {
  const auto order = [](const Target& target) {
    return std::tie(target.architecture.gfx, target.architecture.sm, target.architecture.suffix, target.kind);
  };
  return order(a) < order(b);
}

Sizes& Sizes::operator+=(const Sizes& more) {
  for (const auto part :
       {&Sizes::images, &Sizes::kernels, &Sizes::stored, &Sizes::unpacked, &Sizes::code, &Sizes::debug})
    this->*part += more.*part;
  return *this;
}

std::string KernelName::demangled() const {
  return stable.empty() ? image::demangle(std::string(symbol)).text() : stable;
}

std::string KernelName::text() const { return image::abbreviated(demangled()); }

const KernelName* Inventory::intern(const std::string& symbol) {
  const auto [entry, is_new] = names_.try_emplace(symbol);
  KernelName& name = entry->second;
  if (!is_new) return &name;
  name.symbol = entry->first;
  if (has_hash(symbol)) name.stable = image::as_declared(image::demangle(without_static_prefix(symbol)).text());
  return &name;
}

SizesByTarget Inventory::sizes() const {
  SizesByTarget all;
  for (const File& file : files) {
    for (const auto& [target, sizes] : file.sizes) all[target] += sizes;
  }
  return all;
}

std::uint64_t Inventory::stored() const {
  std::uint64_t total = 0;
  for (const File& file : files) total += file.stored;
  return total;
}

}  // namespace cubin::audit
