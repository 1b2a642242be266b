// A safetensors file has three parts: the header's length, the header in JSON, and the data. The header's offsets count
// from the start of the data.
#include "data/array_file.hpp"
#include "data/fields.hpp"
#include "json/value.hpp"
#include "support/text.hpp"

namespace cubin::data {
namespace {

std::vector<std::uint64_t> read_counts(const Json& list, std::string_view key) {
  std::vector<std::uint64_t> counts;
  for (const Json& item : list.items) {
    if (const auto count = parse_unsigned(item.text); count && item.kind == Json::Kind::number)
      counts.push_back(*count);
  }
  if (list.kind != Json::Kind::list || counts.size() != list.items.size())
    refuse("damaged: a tensor's {} is not a list of counts", key);
  return counts;
}

std::optional<numeric::NamedType> type_named(const std::string& dtype) {
  if (dtype == "F4") return numeric::NamedType{numeric::ElementType::e2m1};
  return numeric::parse_type(dtype.starts_with("F8_") ? dtype.substr(3) : dtype);
}

/// A name such as F6_E2M3 or F8_E4M3FNUZ has the width after its letters.
unsigned bits_in_name(const std::string& dtype) {
  constexpr std::uint64_t kWidest = 128;
  const std::size_t start = std::min(dtype.find_first_of("0123456789"), dtype.size());
  const std::uint64_t bits = parse_unsigned(dtype.substr(start, dtype.find('_', start) - start)).value_or(0);
  if (bits == 0 || bits > kWidest) refuse("the tensor holds {}, which is no known type", dtype.substr(0, 40));
  return static_cast<unsigned>(bits);
}

Array read_tensor(const InputFile& file, const JsonFields& tensor, ByteView data) {
  const std::string dtype = tensor.required("dtype", read_text).value;
  const std::optional<numeric::NamedType> type = type_named(dtype);
  const unsigned item_size = type ? size_of(type->element) * (type->is_complex ? 2 : 1) : 1;
  Array array{type, item_size, tensor.required("shape", read_counts), file};
  std::uint64_t size = size_in_bytes(array.shape, item_size);
  if (!type) {
    const unsigned bits = bits_in_name(dtype);
    size_in_bytes(array.shape, (bits + 7) / 8);  // Refuses a shape whose bytes could not be counted.
    array.foreign_type = dtype.substr(0, 40);
    array.shape = shape_in_bytes(array.shape, bits);
    size = size_in_bytes(array.shape, 1);
  }
  std::optional<numeric::Field> nibbles;
  if (type && is_four_bit(type->element)) nibbles = numeric::Field::whole(type->element, size);
  if (nibbles) size = nibbles->size();

  const std::vector<std::uint64_t> offsets = tensor.required("data_offsets", read_counts);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != size)
    refuse("damaged: the tensor's offsets do not fit its shape");
  const ByteView bytes = slice(data, offsets[0], size, "the tensor");
  array.contents = nibbles ? InputFile(file.path(), unpack_field(*nibbles, bytes)) : file.part(bytes);
  return array;
}

}  // namespace

Array read_safetensors(const InputFile& file, const std::optional<std::string>& tensor) {
  constexpr std::uint64_t kMaxHeaderSize = 100'000'000;  // The format's own limit.
  const auto size = read_at<std::uint64_t>(file.bytes(), 0, "the header's size");
  if (size > kMaxHeaderSize || !trimmed(file.text().substr(sizeof size, size)).starts_with('{'))
    refuse("this is not a safetensors file");
  std::vector<std::string> names;
  const auto is_wanted = [&](const std::string& name) {
    if (name == "__metadata__") return false;
    names.push_back(name);
    return name == tensor.value_or(names.front());
  };
  const Json header =
      parse_some_members("damaged header", as_text(slice(file.bytes(), sizeof size, size, "the header")), is_wanted);
  const Json& chosen = *header.find(choose_tensor(std::move(names), tensor));
  return read_tensor(file, {chosen, "a tensor"}, file.bytes().subspan(sizeof size + size));
}

}  // namespace cubin::data
