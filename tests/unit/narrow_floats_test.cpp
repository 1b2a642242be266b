// The CPU device's vector conversions of 16-bit floats, beside the general ones.
#include "emulator/instructions/narrow_floats.hpp"

#include <doctest/doctest.h>

#include <initializer_list>

#include "numeric/rounding.hpp"

namespace cubin::emulator {
namespace {

using numeric::ElementType;

TEST_CASE("every f16 and bf16 widens to its value") {
  const auto bits_of = [](double value) { return encode_float(ElementType::f32, value); };
  for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const std::uint32_t word = 0xabcd'0000 | bits;
    REQUIRE(bits_of(from_f16(word)) == bits_of(decode_float(ElementType::f16, bits)));
    REQUIRE(bits_of(from_bf16(word)) == bits_of(decode_float(ElementType::bf16, bits)));
  }
}

TEST_CASE("an f32 narrows as the general rounding does, at every tie and on each side of it") {
  constexpr std::uint64_t kHalfUlpOfF16 = 1 << 12;
  unsigned wrong = 0;
  for (std::uint64_t tie = 0; tie >> 32 == 0; tie += kHalfUlpOfF16) {
    for (const std::uint64_t near : {tie - 1, tie, tie + 1}) {
      const auto bits = static_cast<std::uint32_t>(near);
      const double value = std::bit_cast<float>(bits);
      wrong += to_f16(bits) != encode_float(ElementType::f16, value) ? 1 : 0;
      wrong += to_bf16(bits) != encode_float(ElementType::bf16, value) ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace cubin::emulator
