// A .npy file is a signature, a version, the length of a header, the header, and the data. The header is a Python
// literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
#include <algorithm>

#include "data/array_file.hpp"
#include "data/fields.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::data {
namespace {

using numeric::ElementType;
using numeric::NamedType;

constexpr std::string_view kSignature = "\x93NUMPY";
constexpr std::uint64_t kMaxHeaderSize = 1 << 20;  // NumPy itself stops at 10,000, unless it is told otherwise.

/// "f4". Only for the types that NumPy has.
std::string code_of(NamedType type) {
  const ElementType element = type.element;
  char kind = is_signed_integer(element) ? 'i' : 'u';
  if (element == ElementType::boolean) kind = 'b';
  if (is_float(element)) kind = type.is_complex ? 'c' : 'f';
  return formatted("{}{}", kind, size_of(element) * (type.is_complex ? 2 : 1));
}

/// The type itself if NumPy has it, or else the smallest there that holds all its values.
ElementType numpy_type_for(ElementType type) {
  if (is_float(type)) return type == ElementType::bf16 || size_of(type) == 1 ? ElementType::f32 : type;
  return type == ElementType::u4 ? ElementType::u8 : type == ElementType::s4 ? ElementType::i8 : type;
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
bool parse_type(std::string_view description, Array& array) {
  const std::string_view code = description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  for (const std::string& name : numeric::type_names()) {
    const NamedType type = *numeric::parse_type(name);
    if (numpy_type_for(type.element) == type.element && code_of(type) == code) array.type = type;
  }
  if (code == "f1") array.type = {ElementType::e5m2};
  if (!array.type && code != "V1" && code != "V2") {
    refuse("it holds `{}`, which is no type that a buffer can have", description.substr(0, 40));
  }
  array.item_size = static_cast<unsigned>(*parse_unsigned(code.substr(1)));
  return description.starts_with('>');
}

/// Removes the symbol, if the text starts with it.
bool accept(std::string_view& text, char symbol) {
  text = trimmed(text);
  const bool is_there = text.starts_with(symbol);
  if (is_there) text.remove_prefix(1);
  return is_there;
}

/// What follows the key's colon. A field of a record may have a key's name, but no colon follows that.
std::string_view value_of(std::string_view header, std::string_view key) {
  for (const std::string& quoted : {formatted("'{}'", key), formatted("\"{}\"", key)}) {
    for (std::size_t at = header.find(quoted); at != std::string_view::npos; at = header.find(quoted, at + 1)) {
      if (std::string_view rest = header.substr(at + quoted.size()); accept(rest, ':')) return trimmed(rest);
    }
  }
  refuse("damaged: its header has no {}", key);
}

std::string take_string(std::string_view& text) {
  text = trimmed(text);
  if (text.starts_with('[') || text.starts_with('('))
    refuse("its records have nested records or titles, which are not read");
  const std::size_t end =
      text.starts_with('\'') || text.starts_with('"') ? text.find(text.front(), 1) : std::string_view::npos;
  if (end == std::string_view::npos) refuse("damaged: its type is not a string or a list of fields");
  std::string value(text.substr(1, end - 1));
  text.remove_prefix(end + 1);
  return value;
}

/// A description ends with the size: in characters of four bytes for text, and otherwise in bytes.
unsigned item_size_of(const std::string& description) {
  constexpr std::uint64_t kLargest = 1 << 28;
  const std::size_t start = std::min(description.find_first_of("0123456789"), description.size());
  const std::optional<std::uint64_t> size = parse_unsigned(description.substr(start, description.find('[') - start));
  if (!size || *size > kLargest)
    refuse("it holds `{}`, which is no type that a buffer can have", description.substr(0, 40));
  return static_cast<unsigned>(*size) * (description.find('U') < start ? 4 : 1);
}

/// Reads what follows the bracket of [('d', '<f2'), ('', '|V2'), ('q', '|u1', (32,))]. Padding has no name.
void parse_fields(std::string_view text, Array& array) {
  for (; accept(text, '('); accept(text, ',')) {
    ArrayField field{take_string(text), {}, {}, array.item_size};
    accept(text, ',');
    field.description = take_string(text);
    if (accept(text, ',')) {
      field.shape = parse_shape(trimmed(text));
      text.remove_prefix(text.find(')') + 1);
    }
    if (!accept(text, ')')) refuse("damaged: a field is not a name, a type and a shape");
    const std::uint64_t end = field.offset + size_in_bytes(field.shape, item_size_of(field.description));
    if (end > INT32_MAX) refuse("damaged: a record would take 2 GiB or more");
    array.item_size = static_cast<unsigned>(end);
    if (!field.name.empty()) array.fields.push_back(std::move(field));
  }
  if (!accept(text, ']') || array.fields.empty() || array.item_size == 0) refuse("damaged: its records have no fields");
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

/// As Python writes a tuple.
std::string tuple_of(std::span<const std::uint64_t> shape) {
  return formatted("({}{})", joined(shape, ", "), shape.size() == 1 ? "," : "");
}

std::span<const std::uint64_t> numpy_shape_of(const Column& column) {
  return std::span(column.layout.shape).first(column.layout.shape.size() - (column.is_complex ? 1 : 0));
}

std::string description_of(const Column& column) {
  const ElementType type = numpy_type_for(column.layout.type);
  return formatted("'{}{}'", size_of(type) == 1 ? '|' : '<', code_of({type, column.is_complex}));
}

void write_header(const std::string& description, std::span<const std::uint64_t> shape, OutputFile& out) {
  std::string header =
      formatted("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", description, tuple_of(shape));
  const bool is_long = header.size() > UINT16_MAX - 64;  // Version 2 has four bytes for the size, not two.
  const std::size_t preamble_size = is_long ? 12 : 10;
  header.resize(align_up(preamble_size + header.size() + 1, 64) - preamble_size - 1, ' ');
  header += '\n';
  out.write(kSignature);
  out.write(bytes_of(static_cast<std::uint16_t>(is_long ? 2 : 1)));
  out.write(bytes_of(static_cast<std::uint32_t>(header.size())).first(is_long ? 4 : 2));
  out.write(header);
}

}  // namespace

Array read_npy(const InputFile& file) {
  const ByteView bytes = file.bytes();
  if (file.text().starts_with("PK")) refuse("this is a zip archive; if NumPy wrote it, name it .npz");
  if (!file.text().starts_with(kSignature)) refuse("this is not a .npy file");
  const auto version = read_at<std::uint8_t>(bytes, kSignature.size(), "the version");
  if (version < 1 || version > 3) refuse("this is version {} of .npy; versions 1 to 3 are known", version);
  const std::uint64_t header_start = version == 1 ? 10 : 12;
  const std::uint64_t header_size = version == 1 ? read_at<std::uint16_t>(bytes, 8, "the header's size")
                                                 : read_at<std::uint32_t>(bytes, 8, "the header's size");
  if (header_size > kMaxHeaderSize) refuse("its header has {} bytes, but the limit is 1 MiB", header_size);
  const std::string_view header = trimmed(as_text(slice(bytes, header_start, header_size, "the header")));

  Array array{std::nullopt, 0, parse_shape(value_of(header, "shape")), file};
  std::string_view description = value_of(header, "descr");
  if (accept(description, '[')) parse_fields(description, array);
  const bool is_big_endian = array.fields.empty() && parse_type(take_string(description), array);
  array.contents =
      file.part(slice(bytes, header_start + header_size, size_in_bytes(array.shape, array.item_size), "the data"));
  if (value_of(header, "fortran_order").starts_with("True"))
    array.contents = InputFile(file.path(), in_row_order(array));
  if (is_big_endian) array.contents = InputFile(file.path(), byte_swapped(array));
  return array;
}

Array field_of(const Array& records, const std::string& name) {
  const auto field = std::find_if(records.fields.begin(), records.fields.end(),
                                  [&](const ArrayField& each) { return each.name == name; });
  if (field == records.fields.end()) {
    refuse("its records have no field `{}`; their fields are {}", name,
           joined(records.fields, ", ", [](const ArrayField& each) { return each.name; }));
  }
  Array array{std::nullopt, 0, records.shape, records.contents};
  array.shape.insert(array.shape.end(), field->shape.begin(), field->shape.end());
  const bool is_big_endian = parse_type(field->description, array);
  const numeric::Field place{ElementType::u8, size_in_bytes(field->shape, array.item_size), field->offset,
                             records.item_size, size_in_bytes(records.shape, 1)};
  array.contents = InputFile(records.contents.path(), unpack_field(place, records.contents.bytes()));
  if (is_big_endian) array.contents = InputFile(records.contents.path(), byte_swapped(array));
  return array;
}

void write_npy(const Column& column, OutputFile& out) {
  const ElementType own = column.layout.type;
  const ElementType type = numpy_type_for(own);
  write_header(description_of(column), numpy_shape_of(column), out);
  out.write(type == own ? column.contents : ByteView(converted(column.contents, own, type)));
}

void write_npy(std::span<const std::uint64_t> shape, std::span<const Column> fields, OutputFile& out) {
  std::vector<std::string> descriptions;
  std::vector<numeric::Field> places;
  std::uint64_t record_size = 0;
  for (const Column& field : fields) {
    const std::string& name = field.layout.name;
    descriptions.push_back(formatted("('{}', {}, {})", name.substr(name.find('.') + 1), description_of(field),
                                     tuple_of(numpy_shape_of(field).subspan(shape.size()))));
    const std::uint64_t count =
        size_in_bytes({field.layout.shape.begin() + std::ssize(shape), field.layout.shape.end()}, 1);
    places.push_back({numpy_type_for(field.layout.type), count, record_size});
    record_size += places.back().size();
  }
  const std::uint64_t count = size_in_bytes({shape.begin(), shape.end()}, 1);
  Bytes records(count * record_size);
  for (std::size_t index = 0; index < fields.size(); ++index) {
    numeric::Field& place = places[index];
    place.record_size = record_size;
    place.records = count;
    const ElementType own = fields[index].layout.type;
    const ByteView contents = fields[index].contents;
    pack_field(place, place.type == own ? contents : ByteView(converted(contents, own, place.type)), records);
  }
  write_header(formatted("[{}]", joined(descriptions, ", ")), shape, out);
  out.write(records);
}

}  // namespace cubin::data
