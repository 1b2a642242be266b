#include "numeric/type_names.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace cubin::numeric {
namespace {

struct Spellings {
  NamedType type;
  std::array<std::string_view, 8> names;  // The short name first; lower case.
};

using enum ElementType;

// Where C and the Python libraries disagree (`float`, `int`), C wins: these describe a kernel's parameters.
// For the same reason `int4` and `uint4` are no spellings: they are CUDA's vectors.
// Plain `char` is unsigned on Arm hosts, but either choice has the same bits for ASCII.
constexpr std::array<Spellings, 21> kSpellings{{
    {{boolean}, {"bool", "bool_"}},
    {{s4}, {"s4"}},
    {{i8}, {"i8", "int8", "int8_t", "char", "signed char"}},
    {{i16}, {"i16", "int16", "int16_t", "short"}},
    {{i32}, {"i32", "int32", "int32_t", "int"}},
    {{i64}, {"i64", "int64", "int64_t", "long", "long long", "ptrdiff_t", "intptr_t"}},
    {{u4}, {"u4"}},
    {{u8}, {"u8", "uint8", "uint8_t", "unsigned char"}},
    {{u16}, {"u16", "uint16", "uint16_t", "unsigned short"}},
    {{u32}, {"u32", "uint32", "uint32_t", "unsigned", "unsigned int", "uint"}},
    {{u64}, {"u64", "uint64", "uint64_t", "unsigned long", "unsigned long long", "size_t", "uintptr_t"}},
    {{e2m1}, {"e2m1", "float4_e2m1fn"}},
    {{e8m0}, {"e8m0", "float8_e8m0fnu"}},
    {{e4m3}, {"e4m3", "float8_e4m3fn", "__nv_fp8_e4m3"}},
    {{e5m2}, {"e5m2", "float8_e5m2", "__nv_fp8_e5m2"}},
    {{f16}, {"f16", "float16", "fp16", "half", "__half"}},
    {{bf16}, {"bf16", "bfloat16", "__nv_bfloat16", "nv_bfloat16"}},
    {{f32}, {"f32", "float32", "fp32", "float", "single"}},
    {{f64}, {"f64", "float64", "fp64", "double"}},
    {{f32, true}, {"c64", "complex64", "cfloat"}},
    {{f64, true}, {"c128", "complex128", "cdouble"}},
}};

std::string_view without_namespace(std::string_view name) {
  for (const std::string_view prefix : {"torch.", "numpy.", "np.", "std::"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

}  // namespace

std::optional<NamedType> parse_type(std::string_view name) {
  const std::string lower = lowercase(trimmed(name));
  const std::string_view bare = without_namespace(lower);
  if (bare.empty()) return std::nullopt;
  for (const Spellings& entry : kSpellings) {
    if (std::find(entry.names.begin(), entry.names.end(), bare) != entry.names.end()) return entry.type;
  }
  return std::nullopt;
}

std::string_view name_of(NamedType type) {
  const auto* const entry = std::find_if(kSpellings.begin(), kSpellings.end(), [type](const Spellings& candidate) {
    return candidate.type.element == type.element && candidate.type.is_complex == type.is_complex;
  });
  return entry->names.front();
}

std::string_view name_of(ElementType type) { return name_of(NamedType{type}); }

std::vector<std::string> type_names() {
  std::vector<std::string> names;
  names.reserve(kSpellings.size());
  for (const Spellings& entry : kSpellings) names.emplace_back(entry.names.front());
  return names;
}

}  // namespace cubin::numeric
