#include "emulator/instructions/tensor_core.hpp"

#include <cmath>
#include <cstring>
#include <vector>

#include "emulator/instructions/narrow_floats.hpp"
#include "numeric/rounding.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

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

/// The value of each bit pattern of a type of 8 bits.
const float* decoding_table(ElementType type) {
  switch (type) {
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

/// `widen(word)` is the value of a word's lower half.
template <typename Widen>
[[gnu::always_inline]] inline void widen_pairs(const VectorRegister& tile, double* values, const Widen& widen) {
  for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
    values[2 * lane] = widen(tile[lane]);
    values[2 * lane + 1] = widen(tile[lane] >> 16);
  }
}

template <typename Target>
[[gnu::always_inline]] inline void widen_f16(Target /*target*/, const VectorRegister& tile, double* values) {
  widen_pairs(tile, values, [](std::uint32_t word) { return from_f16(word); });
}

#ifdef __x86_64__
/// No compiler finds F16C by itself.
template <InstructionSet kSet>
requires(kSet != InstructionSet::baseline)
    [[CUBIN_AVX2]] inline void widen_f16(VectorTarget<kSet> /*target*/, const VectorRegister& tile, double* values) {
  for (std::size_t lane = 0; lane < kWarpSize; lane += 2) {
    const __m128i four = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(&tile[lane]));
    _mm256_storeu_pd(values + 2 * lane, _mm256_cvtps_pd(_mm_cvtph_ps(four)));
  }
}
#endif

/// Gives a tile's 16-bit elements in the order in which they lie.
void widen_halves(ElementType type, const VectorRegister& tile, double* values) {
  static const auto widen = widest_version<bool, const VectorRegister&, double*>(
      [](auto target, bool is_f16, const VectorRegister& words, double* to) {
        if (is_f16) return widen_f16(target, words, to);
        widen_pairs(words, to, [](std::uint32_t word) { return from_bf16(word); });
      });
  widen(type == ElementType::f16, tile, values);
}

template <std::size_t kBytes>
struct Doubles {
  typedef double Vector __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): gcc would drop the size.
};

/// Eight vectors hold sums, which leaves registers for the factors and hides the latency of an addition.
constexpr auto kAddProducts = []<typename Target>(Target, Sums& sums, const Strip& a, const Strip& b,
                                                  unsigned depth) CUBIN_INLINED {
  using Vector = typename Doubles<Target::kVectorBytes>::Vector;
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
};

}  // namespace

void Strip::decode(ElementType type, const VectorRegister* tile, unsigned first) {
  constexpr std::uint32_t kTf32Bits = 0xffff'e000;
  if (type == ElementType::f64)
    return fill_strip<4>(*this, first, [&](unsigned lane) { return get_lane<double>(tile, lane); });
  if (type == ElementType::f32)
    return fill_strip<4>(*this, first, [&](unsigned lane) { return std::bit_cast<float>((*tile)[lane] & kTf32Bits); });
  if (size_of(type) == 2) return decode_transposed(type, transposed(*tile), first);
  const float* const table = decoding_table(type);
  fill_strip<16>(*this, first, [&](unsigned index) { return table[element_of<std::uint8_t>(*tile, index)]; });
}

void Strip::decode_transposed(ElementType type, const VectorRegister& tile, unsigned first) {
  widen_halves(type, tile, values[first].data());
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
    vectorized([=, sums = values.data()](auto /*target*/) CUBIN_INLINED {
      CUBIN_SIMD_IN_PLACE
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
        sums[2 * lane] = get_lane<T>(even, lane);
        sums[2 * lane + 1] = get_lane<T>(odd, lane);
      }
    });
  };
  if (type == ElementType::f32) return load_as(float());
  if (type == ElementType::f64) return load_as(double());
  if (type == ElementType::i32) return load_as(std::int32_t());
  widen_halves(type, *even, values.data());
}

void Sums::store(ElementType type, VectorRegister* file, const RegisterIndex* registers) const {
  VectorRegister* const even = &file[registers[0]];
  VectorRegister* const odd = &file[registers[register_count(type) / 2]];
  const auto store_as = [&](const auto& convert) {
    vectorized([=, sums = values.data()](auto /*target*/) CUBIN_INLINED {
      CUBIN_SIMD_IN_PLACE
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
        set_lane(even, lane, convert(sums[2 * lane]));
        set_lane(odd, lane, convert(sums[2 * lane + 1]));
      }
    });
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
  static const auto add = widest_version<Sums&, const Strip&, const Strip&, unsigned>(kAddProducts);
  add(*this, a, b, depth);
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
