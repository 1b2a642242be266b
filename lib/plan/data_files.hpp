// The files that a spec's buffers are filled from, or compared with.
#pragma once

#include "data/array_file.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

class DataFile {
 public:
  /// .npy and safetensors are recognised by extension, or safetensors by a "tensor" key. Any other file is raw bytes.
  DataFile(const spec::FileValues& values, Scope& scope);

  /// Empty for raw bytes.
  [[nodiscard]] const std::optional<data::Array>& array() const { return array_; }

  /// The contents as a buffer's elements. Floats are rounded to its type, and integers must fit it.
  [[nodiscard]] InputFile contents_for(const numeric::Layout& layout, bool is_complex) const;

 private:
  void check_shape(const numeric::Layout& layout, bool is_complex) const;
  void check_type(const numeric::Layout& layout, bool is_complex) const;

  Location where_;
  InputFile file_;
  std::optional<data::Array> array_;
};

}  // namespace cubin::plan
