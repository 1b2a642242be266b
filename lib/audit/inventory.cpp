#include "audit/inventory.hpp"

#include "support/text.hpp"

namespace cubin::audit {
namespace {

constexpr std::string_view kStaticPrefix = "__nv_static_";

bool has_hash(std::string_view symbol) {
  return symbol.starts_with(kStaticPrefix) || symbol.find("_GLOBAL__N") != std::string_view::npos ||
         symbol.find("_INTERNAL_") != std::string_view::npos;
}

}  // namespace

image::Signature demangle_kernel(const std::string& symbol) {
  if (!symbol.starts_with(kStaticPrefix)) return image::demangle(symbol);
  // The prefix goes on with a number N, an underscore, N characters and another underscore.
  const std::string_view rest = std::string_view(symbol).substr(kStaticPrefix.size());
  const std::string_view digits = rest.substr(0, rest.find('_'));
  const std::uint64_t start = digits.size() + saturated(parse_unsigned(digits).value_or(UINT32_MAX)) + 2;
  return image::demangle(start < rest.size() ? std::string(rest.substr(start)) : symbol);
}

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

std::string KernelName::text() const {
  constexpr std::size_t kMaxLength = 100;
  std::string whole = demangled();
  if (whole.size() <= kMaxLength) return whole;
  // Template arguments tell such kernels apart better than parameters do.
  return image::abbreviated(image::as_declared(demangle_kernel(std::string(symbol)).name));
}

const KernelName* Inventory::intern(const std::string& symbol) {
  const auto [entry, is_new] = names_.try_emplace(symbol);
  KernelName& name = entry->second;
  if (!is_new) return &name;
  name.symbol = entry->first;
  if (has_hash(symbol)) name.stable = image::as_declared(demangle_kernel(symbol).text());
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
