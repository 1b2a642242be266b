#include "emulator/instructions/tensor_core.hpp"

#include <cmath>
#include <cstring>
#include <vector>

#include "numeric/rounding.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

template <ElementType kType>
const float* decoding_table() {
  static const std::vector<float> table = [] {
    std::vector<float> values(std::size_t{1} << width_of(kType));
    for (std::size_t bits = 0; bits < values.size(); ++bits) {
      if (is_float(kType)) values[bits] = static_cast<float>(decode_float(kType, bits));
      if (kType == ElementType::i8) values[bits] = static_cast<float>(sign_extended(kType, bits));
      if (kType == ElementType::u8) values[bits] = static_cast<float>(bits);
    }
    return values;
  }();
  return table.data();
}

/// The value of each bit pattern of a type of 8 or 16 bits.
const float* decoding_table(ElementType type) {
  switch (type) {
    case ElementType::f16: return decoding_table<ElementType::f16>();
    case ElementType::bf16: return decoding_table<ElementType::bf16>();
    case ElementType::e4m3: return decoding_table<ElementType::e4m3>();
    case ElementType::e5m2: return decoding_table<ElementType::e5m2>();
    case ElementType::i8: return decoding_table<ElementType::i8>();
    default: return decoding_table<ElementType::u8>();
  }
}

/// The bits of a tile's element, counting row after row.
template <typename Bits>
[[gnu::always_inline]] inline Bits element_of(const VectorRegister& tile, unsigned index) {
  Bits bits;
  std::memcpy(&bits, reinterpret_cast<const char*>(tile.data()) + index * sizeof bits, sizeof bits);
  return bits;
}

/// `value_at(index)` is the value of the tile's element.
template <unsigned kDepth, typename Value>
[[gnu::always_inline]] inline void fill_strip(Strip& strip, unsigned first, const Value& value_at) {
  for (unsigned k = 0; k < kDepth; ++k) {
    for (unsigned row = 0; row < kTileRows; ++row) strip.values[first + k][row] = value_at(row * kDepth + k);
  }
}

/// `Vector` is the widest vector of doubles that the host has. Eight of them hold sums, which leaves registers for the
/// factors and hides the latency of an addition.
template <typename Vector>
[[gnu::always_inline]] inline void add_products_in(Sums& sums, const Strip& a, const Strip& b, unsigned depth) {
  constexpr unsigned kWidth = sizeof(Vector) / sizeof(double);
  constexpr unsigned kAcross = kTileRows / kWidth;
  constexpr unsigned kHeld = 8;
  for (unsigned row = 0; row < kTileRows; row += kHeld / kAcross) {
    double* const first = &sums.values[row * kTileRows];
    Vector held[kHeld];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the vector's attribute.
#pragma GCC unroll 8
    for (unsigned index = 0; index < kHeld; ++index) std::memcpy(&held[index], first + index * kWidth, sizeof(Vector));
    for (unsigned k = 0; k < depth; ++k) {
      const double* const left = &a.values[k][row];
      const double* const right = b.values[k].data();
#pragma GCC unroll 8
      for (unsigned index = 0; index < kHeld; ++index) {
        Vector columns;
        std::memcpy(&columns, right + index % kAcross * kWidth, sizeof columns);
        held[index] += left[index / kAcross] * columns;
      }
    }
#pragma GCC unroll 8
    for (unsigned index = 0; index < kHeld; ++index) std::memcpy(first + index * kWidth, &held[index], sizeof(Vector));
  }
}

using TwoDoubles = double __attribute__((vector_size(16)));

#ifdef __x86_64__
using FourDoubles = double __attribute__((vector_size(32)));

[[gnu::target("avx")]] void add_products_with_avx(Sums& sums, const Strip& a, const Strip& b, unsigned depth) {
  add_products_in<FourDoubles>(sums, a, b, depth);
}
#endif

}  // namespace

void Strip::decode(ElementType type, const VectorRegister* tile, unsigned first) {
  constexpr std::uint32_t kTf32Bits = 0xffff'e000;
  if (type == ElementType::f64)
    return fill_strip<4>(*this, first, [&](unsigned lane) { return get_lane<double>(tile, lane); });
  if (type == ElementType::f32)
    return fill_strip<4>(*this, first, [&](unsigned lane) { return std::bit_cast<float>((*tile)[lane] & kTf32Bits); });
  const float* const table = decoding_table(type);
  if (size_of(type) == 2)
    return fill_strip<8>(*this, first, [&](unsigned index) { return table[element_of<std::uint16_t>(*tile, index)]; });
  fill_strip<16>(*this, first, [&](unsigned index) { return table[element_of<std::uint8_t>(*tile, index)]; });
}

void Strip::decode_transposed(ElementType type, const VectorRegister& tile, unsigned first) {
  const float* const table = decoding_table(type);
  for (unsigned k = 0; k < kTileRows; ++k) {
    for (unsigned row = 0; row < kTileRows; ++row)
      values[first + k][row] = table[element_of<std::uint16_t>(tile, k * kTileRows + row)];
  }
}

void Strip::negate(unsigned depth) {
  for (unsigned k = 0; k < depth; ++k) {
    for (double& value : values[k]) value = -value;
  }
}

void Sums::load(ElementType type, const VectorRegister* file, const RegisterIndex* registers) {
  const VectorRegister* const even = &file[registers[0]];
  const VectorRegister* const odd = &file[registers[register_count(type) / 2]];
  const auto load_as = [&]<typename T>(T /*type*/) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      values[std::size_t{2} * lane] = get_lane<T>(even, lane);
      values[std::size_t{2} * lane + 1] = get_lane<T>(odd, lane);
    }
  };
  if (type == ElementType::f32) return load_as(float());
  if (type == ElementType::f64) return load_as(double());
  if (type == ElementType::i32) return load_as(std::int32_t());
  const float* const table = decoding_table(type);
  for (unsigned index = 0; index < values.size(); ++index)
    values[index] = table[element_of<std::uint16_t>(*even, index)];
}

void Sums::store(ElementType type, VectorRegister* file, const RegisterIndex* registers) const {
  VectorRegister* const even = &file[registers[0]];
  VectorRegister* const odd = &file[registers[register_count(type) / 2]];
  const auto store_as = [&](const auto& convert) {
    std::array<std::array<VectorRegister, sizeof(convert(0.0)) / 4>, 2> words;  // Locals cannot overlap.
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      set_lane(words[0].data(), lane, convert(values[std::size_t{2} * lane]));
      set_lane(words[1].data(), lane, convert(values[std::size_t{2} * lane + 1]));
    }
    std::copy(words[0].begin(), words[0].end(), even);
    std::copy(words[1].begin(), words[1].end(), odd);
  };
  if (type == ElementType::f32) return store_as([](double sum) { return static_cast<float>(sum); });
  if (type == ElementType::f64) return store_as([](double sum) { return encode_float(ElementType::f64, sum); });
  if (type == ElementType::i32)
    return store_as([](double sum) { return static_cast<std::uint32_t>(static_cast<std::int64_t>(sum)); });
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    (*even)[lane] = static_cast<std::uint32_t>(encode_float(ElementType::f16, values[std::size_t{2} * lane]) |
                                               encode_float(ElementType::f16, values[std::size_t{2} * lane + 1]) << 16);
  }
}

void Sums::add_products(const Strip& a, const Strip& b, unsigned depth) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) return add_products_with_avx(*this, a, b, depth);
#endif
  add_products_in<TwoDoubles>(*this, a, b, depth);
}

void Sums::add_fused_products(const Strip& a, const Strip& b, unsigned depth) {
  for (unsigned k = 0; k < depth; ++k) {
    for (unsigned index = 0; index < values.size(); ++index)
      values[index] = std::fma(a.values[k][index / kTileRows], b.values[k][index % kTileRows], values[index]);
  }
}

void Sums::add_common_bits(const VectorRegister& a, const VectorRegister& b) {
  for (unsigned index = 0; index < values.size(); ++index) {
    for (unsigned word = 0; word < 4; ++word)
      values[index] += std::popcount(a[index / kTileRows * 4 + word] & b[index % kTileRows * 4 + word]);
  }
}

void Sums::saturate() {
  for (double& sum : values) sum = std::clamp(sum, -0x1p31, 0x1p31 - 1);
}

}  // namespace cubin::emulator
