#include "expr/evaluator.hpp"

namespace cubin::expr {

template <typename Consume>
bool BatchEvaluator::run(std::uint64_t first, LaneMask mask, const Consume& consume) {
  constexpr unsigned kMostFailuresInARow = 4;  // A 64-bit hash, say, fails every time, so trying only wastes work.
  if (failures_in_a_row_ == kMostFailuresInARow || interpreter_.is_out_of_time) return false;
  interpreter_.math.has_dropped_nan = false;
  interpreter_.run(first, mask, consume);
  failures_in_a_row_ = interpreter_.math.has_stopped ? failures_in_a_row_ + 1 : 0;
  return failures_in_a_row_ == 0;
}

bool BatchEvaluator::store(std::uint64_t first, LaneMask mask, std::uint8_t* array) {
  const ElementType type = interpreter_.subject().type;
  std::array<Uint64, kSize> bits;
  const bool is_computed = run(first, mask, [&](const auto& values) {
    numeric::with_constant_type(type, [&](auto constant) {
      assign(bits, mask, interpreter_.math, [&values, constant](Int64Arithmetic& math, std::size_t lane) {
        return math.encode(constant, values[lane]);
      });
    });
  });
  if (!is_computed) return false;
  numeric::with_constant_size(type, [&](auto size) {
    if (mask != ~LaneMask{0})
      return for_each_lane(mask, [&](std::size_t lane) { store_element(size, array, first + lane, bits[lane]); });
    vectorized([&bits, size, start = array + first * size_of(size)](auto) {
      std::uint8_t* const destination = start;
      const Uint64* const source = bits.data();
      CUBIN_SIMD()
      for (std::size_t lane = 0; lane < kSize; ++lane) store_element(size, destination, lane, source[lane]);
    });
  });
  return true;
}

std::optional<LaneMask> BatchEvaluator::test(std::uint64_t first, LaneMask mask) {
  LaneMask holding = 0;
  const bool is_computed = run(first, mask, [&](const auto& values) {
    holding = lanes_where<kSize>(mask, [&values](std::size_t lane) { return values[lane] != 0; });
  });
  return is_computed ? std::optional(holding) : std::nullopt;
}

std::optional<double> BatchEvaluator::value() {
  double value = 0;
  const bool is_computed = run(0, 1, [&](const auto& values) { value = static_cast<double>(values[0]); });
  return is_computed ? std::optional(value) : std::nullopt;
}

}  // namespace cubin::expr
