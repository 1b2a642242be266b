// The files that a spec's buffers are filled from, or compared with.
#pragma once

#include "data/array_file.hpp"
#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

class DataFile {
 public:
  /// .npy, .npz and safetensors are recognised by extension, or safetensors by a "tensor" key. Any other file is raw
  /// bytes. `type` is the buffer's, if the spec gives it.
  DataFile(const spec::FileValues& values, std::optional<numeric::ElementType> type, Scope& scope);

  /// Empty for raw bytes.
  [[nodiscard]] const std::optional<data::Array>& array() const { return array_; }

  /// The contents as a buffer's elements. Floats are rounded to its type, and integers must fit it.
  [[nodiscard]] InputFile contents_for(const Buffer& buffer) const;

 private:
  void check_is_raw(std::optional<numeric::ElementType> type) const;
  [[nodiscard]] InputFile raw_contents(const Buffer& buffer) const;
  [[nodiscard]] data::Array array_for(const Buffer& buffer) const;
  void check_shape(const data::Array& array, const Buffer& buffer) const;
  void check_type(const data::Array& array, const Buffer& buffer) const;
  [[nodiscard]] std::string context() const { return formatted("{}: {}", where_.text(), file_.path()); }

  Location where_;
  InputFile file_;
  bool has_records_;
  std::optional<data::Array> array_;
};

}  // namespace cubin::plan
