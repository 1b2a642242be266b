// Files that state their type and shape: NumPy's .npy and .npz, and safetensors.
#pragma once

#include "numeric/layout.hpp"
#include "numeric/type_names.hpp"
#include "support/output_file.hpp"

namespace cubin::data {

/// A field of one of NumPy's structured arrays, as the file has it.
struct ArrayField {
  std::string name;
  std::string description;  ///< NumPy's name of its type, such as "<f4".
  std::vector<std::uint64_t> shape;
  std::uint64_t offset = 0;
};

/// An array from a file, little-endian and row-major whatever the file was. A four-bit element has a byte to itself.
struct Array {
  std::optional<numeric::NamedType> type;  ///< Empty for NumPy's void type, which it uses for bfloat16 and e4m3.
  unsigned item_size = 0;
  std::vector<std::uint64_t> shape;  ///< A complex number counts as one item, and so does a record.
  InputFile contents;
  std::vector<ArrayField> fields{};  ///< If its items are records.
  std::string foreign_type{};        ///< If no buffer can have its type. Its items are then bytes.
};

Array read_npy(const InputFile& file);

/// Without a name, the file must have only one tensor.
Array read_npz(const InputFile& file, const std::optional<std::string>& tensor);
Array read_safetensors(const InputFile& file, const std::optional<std::string>& tensor);

/// The wanted name, or else the only one. Refuses anything else, and lists the names.
std::string choose_tensor(std::vector<std::string> names, const std::optional<std::string>& wanted);

/// One field of all the records, as an array of its own.
Array field_of(const Array& records, const std::string& name);

/// An array of items of up to a byte, as the u8 that they take in memory.
Array as_bytes(Array array);

/// A buffer's contents, or a field's.
struct Column {
  const numeric::Layout& layout;
  bool is_complex = false;
  ByteView contents;
};

/// A type that NumPy lacks is written as one that holds all its values: float32, int8 or uint8.
void write_npy(const Column& column, OutputFile& out);

/// Writes a structured array without padding. The fields' shapes start with `shape`, and their names with `x.`.
void write_npy(std::span<const std::uint64_t> shape, std::span<const Column> fields, OutputFile& out);

/// The bytes that an array of this shape takes. Refuses 2^63 or more.
std::uint64_t size_in_bytes(const std::vector<std::uint64_t>& shape, unsigned item_size);

/// A flat shape fits any other of its size. Two that are not flat must be the same: [4, 3] for [3, 4] is a mistake.
bool shapes_agree(std::vector<std::uint64_t> a, std::vector<std::uint64_t> b);

/// The shape of the bytes into which such items are packed. It is flat unless each row takes whole bytes.
std::vector<std::uint64_t> shape_in_bytes(std::vector<std::uint64_t> shape, unsigned item_bits);

/// Converts each element to another type. Floats are rounded, and integers that do not fit are refused.
Bytes converted(ByteView contents, numeric::ElementType from, numeric::ElementType to);

}  // namespace cubin::data
