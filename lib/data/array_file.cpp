#include "data/array_file.hpp"

#include <algorithm>

#include "numeric/number.hpp"
#include "numeric/rounding.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace cubin::data {

std::uint64_t size_in_bytes(const std::vector<std::uint64_t>& shape, unsigned item_size) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  std::int64_t size = item_size;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size)) refuse("damaged: its shape would take 2^63 bytes or more");
  }
  return static_cast<std::uint64_t>(size);
}

bool shapes_agree(std::vector<std::uint64_t> a, std::vector<std::uint64_t> b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a.size() <= 1 || b.size() <= 1 ? size_in_bytes(a, 1) == size_in_bytes(b, 1) : a == b;
}

Bytes converted(ByteView contents, numeric::ElementType from, numeric::ElementType to) {
  const std::uint64_t count = contents.size() / size_of(from);
  Bytes result(count * size_of(to));
  parallel_for(count, 1 << 16, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t index = begin; index < end; ++index) {
      const std::uint64_t bits = load_element(from, contents.data(), index);
      const numeric::Number value =
          is_float(from) ? numeric::Number(decode_float(from, bits)) : decode_integer(from, bits);
      store_element(to, result.data(), index, encode(to, value));
    }
  });
  return result;
}

}  // namespace cubin::data
