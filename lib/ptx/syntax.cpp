#include "ptx/syntax.hpp"

#include "support/error.hpp"

namespace cubin::ptx {

std::string_view Names::add(std::string name) { return *names_.insert(std::move(name)).first; }

std::vector<std::string_view> Names::add_family(std::string_view prefix, std::uint64_t size) {
  constexpr std::uint64_t kMaxMembers = 16384;
  if ((members_ += size) > kMaxMembers)
    unsupported("over {} variables or labels are declared as {}<{}> is, which is not supported", kMaxMembers, prefix,
                size);
  std::vector<std::string_view> members;
  members.reserve(size);
  for (std::uint64_t number = 0; number < size; ++number) members.push_back(add(formatted("{}{}", prefix, number)));
  return members;
}

std::optional<Type> find_type(std::string_view name) {
  using enum Type::Kind;
  static constexpr auto kTypes = std::to_array<Type>({
      {"b8", bits, 1},
      {"b16", bits, 2},
      {"b32", bits, 4},
      {"b64", bits, 8},
      {"b128", bits, 16},
      {"u8", unsigned_integer, 1},
      {"u16", unsigned_integer, 2},
      {"u32", unsigned_integer, 4},
      {"u64", unsigned_integer, 8},
      {"s8", signed_integer, 1},
      {"s16", signed_integer, 2},
      {"s32", signed_integer, 4},
      {"s64", signed_integer, 8},
      {"f16", floating, 2},
      {"bf16", floating, 2},
      {"f32", floating, 4},
      {"f64", floating, 8},
      {"u16x2", opaque, 4},
      {"s16x2", opaque, 4},
      {"f32x2", opaque, 8},
      {"f16x2", bits, 4},
      {"bf16x2", bits, 4},
      {"pred", predicate, 1},
      {"texref", opaque, 8},
      {"samplerref", opaque, 8},
      {"surfref", opaque, 8},
  });
  for (const Type& type : kTypes) {
    if (type.name == name) return type;
  }
  return std::nullopt;
}

}  // namespace cubin::ptx
