// A .npy file is a signature, a version, the length of a header, the header, and the data. The header is a Python
// literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
#include <algorithm>
#include <array>

#include "data/array_file.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::data {
namespace {

using numeric::ElementType;
using numeric::NamedType;

constexpr std::string_view kSignature = "\x93NUMPY";

/// "f4". Only for the types that NumPy has.
std::string code_of(NamedType type) {
  const ElementType element = type.element;
  char kind = is_signed_integer(element) ? 'i' : 'u';
  if (element == ElementType::boolean) kind = 'b';
  if (is_float(element)) kind = type.is_complex ? 'c' : 'f';
  return formatted("{}{}", kind, size_of(element) * (type.is_complex ? 2 : 1));
}

bool is_in_numpy(ElementType type) { return type != ElementType::bf16 && (!is_float(type) || size_of(type) > 1); }

/// What follows the key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at = std::min(header.find(formatted("'{}'", key)), header.find(formatted("\"{}\"", key)));
  const std::size_t colon = header.find(':', at);
  if (colon == std::string_view::npos) refuse("damaged: its header has no {}", key);
  return trimmed(header.substr(colon + 1));
}

std::vector<std::uint64_t> parse_shape(std::string_view text) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) refuse("damaged: its shape is not a tuple");
  std::vector<std::uint64_t> shape;
  for (const std::string& item : split(text.substr(1, close - 1), ',')) {
    std::string_view digits = trimmed(item);
    if (digits.ends_with('L')) digits.remove_suffix(1);  // From Python 2.
    if (digits.empty()) continue;
    const std::optional<std::uint64_t> extent = parse_unsigned(digits);
    if (!extent) refuse("damaged: its shape has `{}`", digits.substr(0, 40));
    shape.push_back(*extent);
  }
  if (shape.size() > numeric::kMaxAxes) refuse("it has {} axes, but the limit is {}", shape.size(), numeric::kMaxAxes);
  return shape;
}

/// Sets the type and the item's size, and returns whether the data is big-endian.
bool parse_type(std::string_view text, Array& array) {
  if (!text.starts_with('\'') && !text.starts_with('"'))
    refuse("it holds records; save each field as an array of its own");
  const std::string_view description = text.substr(1, text.find(text.front(), 1) - 1);
  const std::string_view code = description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  for (const std::string& name : numeric::type_names()) {
    const NamedType type = *numeric::parse_type(name);
    if (is_in_numpy(type.element) && code_of(type) == code) array.type = type;
  }
  if (code == "f1") array.type = {ElementType::e5m2};
  if (!array.type && code != "V1" && code != "V2") {
    refuse("it holds `{}`, which is no type that a buffer can have", description.substr(0, 40));
  }
  array.item_size = static_cast<unsigned>(*parse_unsigned(code.substr(1)));
  return description.starts_with('>');
}

/// In Fortran's order the first axis changes fastest.
Bytes in_row_order(const Array& array) {
  const ByteView source = array.contents.bytes();
  const numeric::Layout layout{"", ElementType::u8, array.shape, source.size() / array.item_size};
  Bytes result(source.size());
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    const numeric::Coordinates coordinates = layout.coordinates_of(index);
    std::uint64_t position = 0;
    for (std::size_t axis = array.shape.size(); axis-- > 0;)
      position = position * array.shape[axis] + coordinates[axis];
    std::memcpy(&result[index * array.item_size], &source[position * array.item_size], array.item_size);
  }
  return result;
}

Bytes byte_swapped(const Array& array) {
  const std::ptrdiff_t width = array.type ? size_of(array.type->element) : array.item_size;
  Bytes result(array.contents.bytes().begin(), array.contents.bytes().end());
  for (auto at = result.begin(); at != result.end(); at += width) std::reverse(at, at + width);
  return result;
}

}  // namespace

Array read_npy(const InputFile& file) {
  const ByteView bytes = file.bytes();
  if (file.text().starts_with("PK")) refuse("this is a .npz archive; save the array alone with numpy.save");
  if (!file.text().starts_with(kSignature)) refuse("this is not a .npy file");
  const auto version = read_at<std::uint8_t>(bytes, kSignature.size(), "the version");
  if (version < 1 || version > 3) refuse("this is version {} of .npy; versions 1 to 3 are known", version);
  const std::uint64_t header_start = version == 1 ? 10 : 12;
  const std::uint64_t header_size = version == 1 ? read_at<std::uint16_t>(bytes, 8, "the header's size")
                                                 : read_at<std::uint32_t>(bytes, 8, "the header's size");
  const std::string_view header = as_text(slice(bytes, header_start, header_size, "the header"));

  Array array{std::nullopt, 0, parse_shape(value_of(header, "shape")), file};
  const bool is_big_endian = parse_type(value_of(header, "descr"), array);
  array.contents =
      file.part(slice(bytes, header_start + header_size, size_in_bytes(array.shape, array.item_size), "the data"));
  if (value_of(header, "fortran_order").starts_with("True"))
    array.contents = InputFile(file.path(), in_row_order(array));
  if (is_big_endian) array.contents = InputFile(file.path(), byte_swapped(array));
  return array;
}

void write_npy(const numeric::Layout& layout, bool is_complex, ByteView contents, OutputFile& out) {
  const ElementType type = is_in_numpy(layout.type) ? layout.type : ElementType::f32;
  const auto shape = std::span(layout.shape).first(layout.shape.size() - (is_complex ? 1 : 0));
  std::string header =
      formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", size_of(type) == 1 ? '|' : '<',
                code_of({type, is_complex}), joined(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr std::size_t kPreambleSize = 10;
  header.resize(align_up(kPreambleSize + header.size() + 1, 64) - kPreambleSize - 1, ' ');
  header += '\n';
  out.write(kSignature);
  out.write(bytes_of(std::array<std::uint16_t, 2>{/*version*/ 1, static_cast<std::uint16_t>(header.size())}));
  out.write(header);
  out.write(type == layout.type ? contents : ByteView(converted(contents, layout.type, type)));
}

}  // namespace cubin::data
