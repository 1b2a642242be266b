// Files that state their type and shape: NumPy's .npy, and safetensors.
#pragma once

#include "numeric/layout.hpp"
#include "numeric/type_names.hpp"
#include "support/output_file.hpp"

namespace cubin::data {

/// An array from a file, little-endian and row-major whatever the file was.
struct Array {
  std::optional<numeric::NamedType> type;  ///< Empty for NumPy's void type, which it uses for bfloat16 and e4m3.
  unsigned item_size = 0;
  std::vector<std::uint64_t> shape;  ///< A complex number counts as one item.
  InputFile contents;
};

Array read_npy(const InputFile& file);

/// Without a name, the file must have only one tensor.
Array read_safetensors(const InputFile& file, const std::optional<std::string>& tensor);

/// NumPy has no bfloat16 or 8-bit floats, so those are written as float32, which holds all their values.
void write_npy(const numeric::Layout& layout, bool is_complex, ByteView contents, OutputFile& out);

/// The bytes that an array of this shape takes. Refuses 2^63 or more.
std::uint64_t size_in_bytes(const std::vector<std::uint64_t>& shape, unsigned item_size);

/// A flat shape fits any other of its size. Two that are not flat must be the same: [4, 3] for [3, 4] is a mistake.
bool shapes_agree(std::vector<std::uint64_t> a, std::vector<std::uint64_t> b);

/// Converts each element to another type. Floats are rounded, and integers that do not fit are refused.
Bytes converted(ByteView contents, numeric::ElementType from, numeric::ElementType to);

}  // namespace cubin::data
