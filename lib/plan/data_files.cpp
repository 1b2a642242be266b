#include "plan/data_files.hpp"

#include "data/fields.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

using numeric::ElementType;

/// A format that is not read. As raw bytes, a file of the right length would silently give wrong data.
struct UnreadFormat {
  std::string_view extension;
  std::string_view name;
  std::string_view loader;  ///< Python that gives an array.
};

constexpr auto kUnreadFormats = std::to_array<UnreadFormat>({
    {".csv", "text", R"(numpy.loadtxt(path, delimiter=","))"},
    {".tsv", "text", "numpy.loadtxt(path)"},
    {".txt", "text", "numpy.loadtxt(path)"},
    {".pt", "PyTorch's format", "torch.load(path).numpy(force=True)"},
    {".pth", "PyTorch's format", "torch.load(path).numpy(force=True)"},
    {".pkl", "a pickle", R"(pickle.load(open(path, "rb")))"},
    {".pickle", "a pickle", R"(pickle.load(open(path, "rb")))"},
});

InputFile open(const spec::Text& given, Scope& scope) {
  const std::string path = scope.path(given);
  return in_context(given.where.text(), [&] { return InputFile(path); });
}

/// Only for floats of up to a byte, and for types that no buffer has: any other array's bytes are easily mistaken for
/// its values.
bool can_be_bytes(const data::Array& array) {
  return !array.foreign_type.empty() || (array.type && is_float(array.type->element) && array.item_size == 1);
}

}  // namespace

DataFile::DataFile(const spec::FileValues& values, std::optional<ElementType> type, Scope& scope)
    : where_(values.path.where), file_(open(values.path, scope)), has_records_(values.has_records) {
  const std::optional<std::string> tensor = values.tensor ? std::optional(scope.text(*values.tensor)) : std::nullopt;
  const std::string path = lowercase(file_.path());
  in_context(context(), [&] {
    if (path.ends_with(".npy")) {
      if (tensor) refuse(R"(a .npy file has one array, so it takes no "tensor")");
      array_ = data::read_npy(file_);
    } else if (path.ends_with(".npz")) {
      array_ = data::read_npz(file_, tensor);
    } else {
      check_is_raw(tensor || has_records_ ? std::nullopt : type);
      if (path.ends_with(".safetensors") || tensor) array_ = data::read_safetensors(file_, tensor);
    }
    if (!array_) return;
    if (type == ElementType::u8 && can_be_bytes(*array_)) array_ = data::as_bytes(std::move(*array_));
    if (!array_->foreign_type.empty()) {
      refuse(R"(the tensor holds {}, which is no type that a buffer can have; "type": "u8" reads its bytes)",
             array_->foreign_type);
    }
  });
}

/// A buffer of bytes may hold any file, such as text for a kernel to parse.
void DataFile::check_is_raw(std::optional<ElementType> type) const {
  if (type == ElementType::u8 || type == ElementType::i8) return;
  const std::string path = lowercase(file_.path());
  for (const UnreadFormat& format : kUnreadFormats) {
    if (!path.ends_with(format.extension)) continue;
    refuse(R"(a {} file is {}, which is not read; convert it to .npy with numpy.save("x.npy", {}), or read its bytes )"
           "into a u8 buffer",
           format.extension, format.name, format.loader);
  }
}

void DataFile::check_shape(const data::Array& array, const Buffer& buffer) const {
  const numeric::Layout& layout = buffer.layout;
  const std::vector<std::uint64_t> wanted(layout.shape.begin(), layout.shape.end() - (buffer.is_complex ? 1 : 0));
  if (data::shapes_agree(array.shape, wanted)) return;
  refuse_at(where_, "{} has the shape [{}], but {} has the shape [{}]", file_.path(), joined(array.shape, ", "),
            layout.name, joined(wanted, ", "));
}

/// Integers in a file for a float buffer may be its values or its bits, and a guess could be wrong.
void DataFile::check_type(const data::Array& array, const Buffer& buffer) const {
  const numeric::Layout& layout = buffer.layout;
  const std::string_view wanted = name_of(numeric::NamedType{layout.type, buffer.is_complex});
  const std::optional<numeric::NamedType>& type = array.type;
  if (!type) {
    if (layout.type == ElementType::f16 && array.item_size == 2)
      refuse_at(where_, "{} has no type, as when NumPy saves bfloat16, but {} is f16", file_.path(), layout.name);
    if (array.item_size == size_of(layout.type)) return;
    refuse_at(where_, "{} holds items of {}, but {} is {}", file_.path(), counted(array.item_size, "byte"), layout.name,
              wanted);
  }
  if (is_float(type->element) == is_float(layout.type) && type->is_complex == buffer.is_complex) return;
  refuse_at(where_, "{} holds {}, but {} is {}; read it into a buffer of its own, and convert that in an expression",
            file_.path(), name_of(*type), layout.name, wanted);
}

/// A raw file has the bytes that a kernel would see: whole records, or packed four-bit elements.
InputFile DataFile::raw_contents(const Buffer& buffer) const {
  const numeric::Layout& layout = buffer.layout;
  std::optional<numeric::Field> place;
  if (is_four_bit(layout.type)) place = numeric::Field::whole(layout.type, layout.count);
  if (has_records_) place = buffer.field.value().place;
  const std::uint64_t size = place ? place->records * place->record_size : layout.size_in_bytes();
  if (file_.bytes().size() == size)
    return place ? InputFile(file_.path(), data::unpack_field(*place, file_.bytes())) : file_;
  const std::string needed =
      has_records_ ? formatted("{} of {}", counted(place->records, "record"), counted(place->record_size, "byte"))
                   : formatted("{} of {}", counted(layout.count, "element"), name_of(layout.type));
  refuse_at(where_, "{} has {}, but {} needs {}: {}", file_.path(), counted(file_.bytes().size(), "byte"),
            layout.name.substr(0, has_records_ ? layout.name.find('.') : std::string::npos), size, needed);
}

/// From a structured array, a field takes the field of its name.
data::Array DataFile::array_for(const Buffer& buffer) const {
  const std::string& name = buffer.layout.name;
  const std::size_t dot = name.find('.');
  if (array_->fields.empty()) {
    if (has_records_) refuse("it holds no records, so it can be the file of only one field, such as {}", name);
    return *array_;
  }
  if (dot == std::string::npos) refuse("it holds records, so {} needs fields in place of a type", name);
  return data::field_of(*array_, name.substr(dot + 1));
}

InputFile DataFile::contents_for(const Buffer& buffer) const {
  if (!array_) return raw_contents(buffer);
  const data::Array array = in_context(context(), [&] { return array_for(buffer); });
  check_type(array, buffer);
  check_shape(array, buffer);
  const ElementType type = buffer.layout.type;
  if (array.type ? array.type->element == type : !is_four_bit(type)) return array.contents;
  const ByteView bytes = array.contents.bytes();
  if (array.type)
    return in_context(context(),
                      [&] { return InputFile(file_.path(), data::converted(bytes, array.type->element, type)); });
  Bytes nibbles(bytes.begin(), bytes.end());  // ml_dtypes gives each a byte, whose high half has no meaning.
  for (std::uint8_t& nibble : nibbles) nibble &= 0xf;
  return {file_.path(), std::move(nibbles)};
}

}  // namespace cubin::plan
