// The order in which elements are sorted, on the host and on the device.
#pragma once

#include "numeric/rounding.hpp"

namespace cubin::numeric {

/// Ascending, with NaNs last, as in NumPy. Ties such as -0 and +0 go by their bits, so every sort gives one result.
CUBIN_PORTABLE bool sorts_before(ElementType type, std::uint64_t a, std::uint64_t b) {
  const auto key = [type](std::uint64_t bits) {
    return is_float(type) && is_nan(decode_float(type, bits)) ? ~std::uint64_t{0} : rank_of(type, bits);
  };
  return key(a) != key(b) ? key(a) < key(b) : a < b;
}

/// A value that no greater one follows in that order.
CUBIN_PORTABLE std::uint64_t last_in_order(ElementType type) {
  if (type == ElementType::boolean) return 1;
  if (!is_float(type)) return element_with_rank(type, low_bits(width_of(type)));
  const std::uint64_t nan = encode_float(type, quiet_nan());
  return is_nan(decode_float(type, nan)) ? nan : largest_finite(type);
}

}  // namespace cubin::numeric
