#include "plan/data_files.hpp"

#include "support/text.hpp"

namespace cubin::plan {
namespace {

InputFile open(const spec::Text& given, Scope& scope) {
  const std::string path = scope.path(given);
  return in_context(given.where.text(), [&] { return InputFile(path); });
}

}  // namespace

DataFile::DataFile(const spec::FileValues& values, Scope& scope)
    : where_(values.path.where), file_(open(values.path, scope)) {
  const std::optional<std::string> tensor = values.tensor ? std::optional(scope.text(*values.tensor)) : std::nullopt;
  const std::string path = lowercase(file_.path());
  in_context(formatted("{}: {}", where_.text(), file_.path()), [&] {
    if (path.ends_with(".npy") || path.ends_with(".npz")) {
      if (tensor) refuse(R"(a .npy file has one array, so it takes no "tensor")");
      array_ = data::read_npy(file_);
    } else if (path.ends_with(".safetensors") || tensor) {
      array_ = data::read_safetensors(file_, tensor);
    }
  });
}

void DataFile::check_shape(const numeric::Layout& layout, bool is_complex) const {
  const std::vector<std::uint64_t> wanted(layout.shape.begin(), layout.shape.end() - (is_complex ? 1 : 0));
  if (data::shapes_agree(array_->shape, wanted)) return;
  refuse_at(where_, "{} has the shape [{}], but {} has the shape [{}]", file_.path(), joined(array_->shape, ", "),
            layout.name, joined(wanted, ", "));
}

/// Integers in a file for a float buffer may be its values or its bits, and a guess could be wrong.
void DataFile::check_type(const numeric::Layout& layout, bool is_complex) const {
  const std::string_view wanted = name_of(numeric::NamedType{layout.type, is_complex});
  const std::optional<numeric::NamedType>& type = array_->type;
  if (!type) {
    if (layout.type == numeric::ElementType::f16 && array_->item_size == 2)
      refuse_at(where_, "{} has no type, as when NumPy saves bfloat16, but {} is f16", file_.path(), layout.name);
    if (array_->item_size == size_of(layout.type)) return;
    refuse_at(where_, "{} holds items of {}, but {} is {}", file_.path(), counted(array_->item_size, "byte"),
              layout.name, wanted);
  }
  if (is_float(type->element) == is_float(layout.type) && type->is_complex == is_complex) return;
  refuse_at(where_, "{} holds {}, but {} is {}; read it into a buffer of its own, and convert that in an expression",
            file_.path(), name_of(*type), layout.name, wanted);
}

InputFile DataFile::contents_for(const numeric::Layout& layout, bool is_complex) const {
  if (!array_) {
    if (file_.bytes().size() == layout.size_in_bytes()) return file_;
    refuse_at(where_, "{} has {}, but {} needs {}: {} of {}", file_.path(), counted(file_.bytes().size(), "byte"),
              layout.name, layout.size_in_bytes(), counted(layout.count, "element"), name_of(layout.type));
  }
  check_type(layout, is_complex);
  check_shape(layout, is_complex);
  if (!array_->type || array_->type->element == layout.type) return array_->contents;
  return in_context(formatted("{}: {}", where_.text(), file_.path()), [&] {
    return InputFile(file_.path(), data::converted(array_->contents.bytes(), array_->type->element, layout.type));
  });
}

}  // namespace cubin::plan
