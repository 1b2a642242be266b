#include <Random123/philox.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <doctest/doctest.h>

#include <numbers>
#include <random>
#include <set>

#include "data/fill.hpp"
#include "numeric/tolerance.hpp"
#include "numeric/type_names.hpp"

namespace cubin::numeric {
namespace {

using enum ElementType;

std::uint64_t encode_as_cuda_does(ElementType type, double value) {
  if (type == f16) return __half_raw(__double2half(value)).x;
  if (type == bf16) return __nv_bfloat16_raw(__double2bfloat16(value)).x;
  return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, type == e4m3 ? __NV_E4M3 : __NV_E5M2);
}

Bytes draw(ElementType type, const data::Distribution& distribution, std::uint64_t count, std::uint64_t seed = 0) {
  return data::fill({"x", type, {count}, count}, data::Random{random_stream(seed, "x"), distribution},
                    {{}, Deadline(1)});
}

std::vector<double> values_of(ElementType type, const Bytes& bytes) {
  std::vector<double> values(bytes.size() / size_of(type));
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::uint64_t bits = load_element(type, bytes.data(), index);
    values[index] = is_float(type) ? decode_float(type, bits) : decode_integer(type, bits).to_double();
  }
  return values;
}

bool passes(ElementType type, double got, double want, Tolerance tolerance) {
  return is_within(difference(type, encode(type, got), encode(type, want)), tolerance);
}

TEST_CASE("narrow floats round as CUDA's conversions do, at and around every value and every tie") {
  for (const ElementType type : {e4m3, e5m2, f16, bf16}) {
    std::uint64_t disagreements = 0;
    for (std::uint64_t bits = 0; bits <= largest_finite(type); ++bits) {
      const double value = decode_float(type, bits);
      const double step =
          bits == largest_finite(type) ? value - decode_float(type, bits - 1) : decode_float(type, bits + 1) - value;
      const double tie = value + step / 2;
      disagreements += encode_float(type, value) != bits ? 1 : 0;
      for (const double probe : {value, -value, tie, -tie, std::nextafter(tie, 0), std::nextafter(tie, infinity())}) {
        disagreements += encode_float(type, probe) != encode_as_cuda_does(type, probe) ? 1 : 0;
      }
    }
    CHECK_MESSAGE(disagreements == 0, name_of(type));
    for (const double probe : {1e300, -infinity(), 1e-300, 5e-324})
      CHECK(encode_float(type, probe) == encode_as_cuda_does(type, probe));
    CHECK(is_nan(decode_float(type, encode_float(type, quiet_nan()))));
  }
}

TEST_CASE("integer types hold their extremes, and refuse what is beyond them or fractional") {
  for (const ElementType type : {boolean, u8, u16, u32, u64, i8, i16, i32, i64}) {
    CHECK(decode_integer(type, encode(type, least_of(type))) == least_of(type));
    CHECK(decode_integer(type, encode(type, greatest_of(type))) == greatest_of(type));
    CHECK_THROWS_AS(encode(type, least_of(type) - 1), Error);
    CHECK_THROWS_AS(encode(type, greatest_of(type) + 1), Error);
    CHECK_THROWS_AS(encode(type, 0.5), Error);
    CHECK_THROWS_AS(encode(type, quiet_nan()), Error);
  }
}

TEST_CASE("Philox agrees with Random123") {
  std::mt19937 source(1);
  const auto word = [&] { return static_cast<std::uint32_t>(source()); };
  for (int trial = 0; trial < 100; ++trial) {
    const philox4x32_ctr_t counter{{word(), word(), word(), word()}};
    const philox4x32_key_t key{{word(), word()}};
    const philox4x32_ctr_t wanted = philox4x32(counter, key);
    const PhiloxBlock got =
        philox({{counter[0], counter[1], counter[2], counter[3]}}, std::uint64_t{key[1]} << 32 | key[0]);
    CHECK(std::equal(wanted.begin(), wanted.end(), got.words));
  }
}

// Stored specs depend on these bits. If this fails, mend the code and not the numbers.
TEST_CASE("random data is pinned") {
  const auto fingerprint = [](ElementType type, const data::Distribution& distribution) {
    std::uint64_t hash = 0;
    for (const std::uint8_t byte : draw(type, distribution, 100'001, 0x123456789)) hash = hash * 1'000'003 + byte;
    return hash;
  };
  CHECK(fingerprint(f32, data::uniform_distribution(f32, -1.0, 1.0)) == 0xbb672bab618a98b7);
  CHECK(fingerprint(f64, data::uniform_distribution(f64, 0.1, 7.0)) == 0x92ae318c47e9d83b);
  CHECK(fingerprint(bf16, data::uniform_distribution(bf16, 0.0, 1.0)) == 0x72e7f5739ecf1e5a);
  CHECK(fingerprint(f16, data::normal_distribution(f16, 1, 2)) == 0x88b945b0b0003cbd);
  CHECK(fingerprint(f32, data::normal_distribution(f32, 0, 1)) == 0x3bf6f6e2e5d9b7d7);
  CHECK(fingerprint(f64, data::normal_distribution(f64, 0, 1)) == 0x2a17ea18e42a0c6);
  CHECK(fingerprint(i8, data::uniform_distribution(i8, -100.0, 100.0)) == 0x619882725da2fc6);
  CHECK(fingerprint(i32, data::uniform_distribution(i32, -1e9, 1e9)) == 0x9abc1749843ed603);
  CHECK(fingerprint(u64, data::uniform_distribution(u64, 0.0, 0x1p64)) == 0xf8c702bcb2c42014);
}

TEST_CASE("uniform values reach both ends of the range, and never its upper bound") {
  for (const ElementType type : {e4m3, e5m2, f16, bf16, i8, u64}) {
    const std::vector<double> values = values_of(type, draw(type, data::uniform_distribution(type, 2.0, 4.0), 50'000));
    CHECK(*std::min_element(values.begin(), values.end()) == 2);
    CHECK(*std::max_element(values.begin(), values.end()) ==
          (is_float(type) ? decode_float(type, encode(type, 4.0) - 1) : 3));
  }
  CHECK_THROWS_AS(data::uniform_distribution(bf16, 1.001, 1.002), Error);
}

TEST_CASE("normal values have the moments of a normal distribution") {
  const std::vector<double> values = values_of(f32, draw(f32, data::normal_distribution(f32, 3, 2), 400'000));
  const auto moment = [&](int order) {
    double sum = 0;
    for (const double value : values) sum += std::pow((value - 3) / 2, order);
    return sum / static_cast<double>(values.size());
  };
  CHECK(std::fabs(moment(1)) < 0.01);
  CHECK(std::fabs(moment(2) - 1) < 0.01);
  CHECK(std::fabs(moment(3)) < 0.02);
  CHECK(std::fabs(moment(4) - 3) < 0.05);
}

TEST_CASE("the portable logarithm and sine are accurate") {
  double worst = 0;
  for (int step = 1; step < 10'000; ++step) {
    const double x = step / 8000.0;
    worst = std::max({worst, std::fabs(portable_log(x) - std::log(x)),
                      std::fabs(portable_sin_of_turns(x) - std::sin(2 * std::numbers::pi * x))});
  }
  CHECK(worst < 4e-15);
}

TEST_CASE("poison differs between trials and between buffers, and is never a small number") {
  for (const ElementType type : {boolean, i16, u64, e4m3, f16, bf16, f32, f64}) {
    std::uint64_t faults = 0;
    for (std::int64_t index = -500; index < 500; ++index) {
      std::set<std::uint64_t> seen{Poison{type, 0, 1}.at(index)};
      for (std::uint64_t buffer = 0; buffer < 16; ++buffer) {
        const std::uint64_t bits = Poison{type, buffer}.at(index);
        const double value = is_float(type) ? decode_float(type, bits) : decode_integer(type, bits).to_double();
        faults += !seen.insert(bits).second || std::fabs(value) < 2 || !Poison{type}.may_give(bits) ? 1 : 0;
      }
    }
    CHECK_MESSAGE(faults == 0, name_of(type));
  }
}

TEST_CASE("small poison is 0 or 1 in every type") {
  for (const ElementType type : {boolean, i16, u64, e4m3, e5m2, f16, bf16, f32, f64}) {
    const std::uint64_t one = Poison{type, 3, Poison::kOnes}.at(7);
    CHECK((is_float(type) ? decode_float(type, one) : decode_integer(type, one).to_double()) == 1);
    CHECK(Poison{type, 3, Poison::kZeros}.at(7) == 0);
  }
}

TEST_CASE("the comparison rule") {
  const Tolerance exact;
  const Tolerance loose{1e9, 1e9, 0};
  CHECK(passes(f32, 110.5, 100, {0.1, 0.5, 0}));
  CHECK_FALSE(passes(f32, 110.6, 100, {0.1, 0.5, 0}));
  CHECK(passes(f32, -0.0, 0.0, exact));
  CHECK(passes(f32, quiet_nan(), quiet_nan(), exact));
  CHECK(passes(f32, infinity(), infinity(), exact));
  CHECK_FALSE(passes(f32, quiet_nan(), 1, loose));
  CHECK_FALSE(passes(f32, 1, quiet_nan(), loose));
  CHECK_FALSE(passes(f32, 1, infinity(), loose));
  CHECK_FALSE(passes(f32, -infinity(), infinity(), loose));
  CHECK_FALSE(passes(f16, infinity(), 65504, {0, 0, 1}));
  CHECK(passes(f16, -0x1p-24, 0x1p-24, {0, 0, 2}));
  CHECK_FALSE(passes(f16, -0x1p-24, 0x1p-24, {0, 0, 1}));
  CHECK_FALSE(is_within(difference(u64, ~std::uint64_t{0}, ~std::uint64_t{1}), exact));
  CHECK_FALSE(is_within(difference(boolean, 2, 1), loose));
}

}  // namespace
}  // namespace cubin::numeric
