#include "data/array_file.hpp"

#include <algorithm>

#include "data/fields.hpp"
#include "diagnostic/suggestion.hpp"
#include "numeric/number.hpp"
#include "numeric/rounding.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cubin::data {

std::string choose_tensor(std::vector<std::string> names, const std::optional<std::string>& wanted) {
  constexpr std::size_t kMaxListed = 20;
  std::sort(names.begin(), names.end());
  if (wanted ? std::binary_search(names.begin(), names.end(), *wanted) : names.size() == 1)
    return wanted.value_or(names.front());
  if (names.empty()) refuse("it has no tensors");
  if (const std::optional<std::string> closest = wanted ? closest_name(*wanted, names) : std::nullopt) {
    refuse("it has no tensor `{}`; did you mean `{}`?", *wanted, *closest);
  }
  const std::string list = joined_up_to(kMaxListed, names, ", ");
  if (wanted) refuse("it has no tensor `{}`; its tensors are {}", *wanted, list);
  refuse(R"(it has {}; choose one with "tensor": {})", counted(names.size(), "tensor"), list);
}

Array as_bytes(Array array) {
  if (array.type && is_four_bit(array.type->element)) {
    array.shape = shape_in_bytes(std::move(array.shape), 4);
    array.contents = InputFile(array.contents.path(), pack_nibbles(array.contents.bytes()));
  }
  return {numeric::NamedType{numeric::ElementType::u8}, 1, std::move(array.shape), std::move(array.contents)};
}

std::vector<std::uint64_t> shape_in_bytes(std::vector<std::uint64_t> shape, unsigned item_bits) {
  const auto bytes_for = [item_bits](std::uint64_t items) {
    return items / 8 * item_bits + (items % 8 * item_bits + 7) / 8;
  };
  if (shape.empty() || shape.back() * item_bits % 8 != 0) return {bytes_for(size_in_bytes(shape, 1))};
  shape.back() = bytes_for(shape.back());
  return shape;
}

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
