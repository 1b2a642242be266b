#include "capture/arguments.hpp"

#include <cmath>

#include "device/cpu/tensor_map.hpp"
#include "emulator/tensor_map.hpp"
#include "numeric/layout.hpp"
#include "numeric/number.hpp"

namespace cubin::capture {
namespace {

using numeric::ElementType;

/// An argument, or a field of one.
struct Part {
  JsonText json;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
};

JsonText tagged(std::string_view key, const JsonText& value) { return to_json(JsonObject().add(key, value)); }

Part raw_bytes(ByteView bytes) {
  return {tagged("bytes", to_json(joined(bytes, "", [](std::uint8_t byte) { return formatted("{:02x}", byte); }))),
          bytes.size()};
}

Part numbers(ElementType type, ByteView bytes) {
  const std::optional<JsonText> json = write_numbers(type, bytes);
  return json ? Part{tagged(name_of(type), *json), bytes.size(), size_of(type)} : raw_bytes(bytes);
}

/// The bytes of a struct, from `position` on, whose fields are unknown. Most are 32-bit integers.
Part unknown_fields(ByteView bytes, std::uint64_t position) {
  constexpr std::size_t kMaxListedBytes = 64;
  const bool is_listed = (position | bytes.size()) % 4 == 0 && bytes.size() <= kMaxListedBytes;
  return is_listed ? numbers(ElementType::i32, bytes) : raw_bytes(bytes);
}

/// Empty unless the bytes are just what the driver would make of a view of this buffer.
std::optional<device::TensorMap> decode_tensor_map(ByteView bytes, const Buffer& buffer) {
  using Field = emulator::TensorMap::Field;
  if (bytes.size() < emulator::TensorMap::kBytes) return std::nullopt;
  const auto encoded = read_at<emulator::TensorMap>(bytes, 0, "a tensor map");
  if (encoded.defect()) return std::nullopt;
  device::TensorMap map{encoded.element_type(), encoded.is_tf32()};
  const std::uint64_t element = size_of(map.type);
  map.offset = (encoded.get(Field::address) - buffer.address) / element;
  auto last = static_cast<double>(map.offset);
  for (unsigned axis = encoded.axes(); axis-- > 0;) {
    map.shape.push_back(encoded.get(Field::size, axis));
    map.strides.push_back(axis == 0 ? 1 : encoded.get(Field::stride, axis - 1) / element);
    map.box.push_back(encoded.get(Field::box, axis));
    last += static_cast<double>(map.shape.back() - 1) * static_cast<double>(map.strides.back());
  }
  map.swizzle_bytes = encoded.swizzle_bytes();
  map.l2_promotion_bytes = encoded.get(Field::l2_promotion) != 0 ? 32 << encoded.get(Field::l2_promotion) : 0;
  map.fills_with_nan = encoded.get(Field::fills_with_nan) != 0;
  const bool is_same = std::ranges::equal(device::encode_cpu_tensor_map(map, buffer.address), bytes_of(encoded));
  const std::uint64_t count = buffer.size / element;
  return is_same && last < static_cast<double>(count) ? std::optional(map) : std::nullopt;
}

Part tensor_map(const device::TensorMap& map, const std::string& buffer) {
  JsonObject json;
  json.add("buffer", buffer).add("type", map.is_tf32 ? "tf32" : name_of(map.type));
  json.add("shape", json_list(map.shape)).add("strides", json_list(map.strides));
  if (map.offset != 0) json.add("offset", map.offset);
  json.add("box", json_list(map.box));
  if (map.swizzle_bytes != 0) json.add("swizzle", map.swizzle_bytes);
  if (map.l2_promotion_bytes != 0) json.add("l2_promotion", map.l2_promotion_bytes);
  if (map.fills_with_nan) json.add("fill", "nan");
  return {tagged("tensor_map", to_json(json)), emulator::TensorMap::kBytes, emulator::TensorMap::kAlignment};
}

JsonText texture(const record::Texture& recorded, const std::string& buffer) {
  JsonObject json;
  json.add("buffer", buffer).add("memory", recorded.is_linear_memory ? "linear" : "array");
  if (recorded.channels != 1) json.add("channels", recorded.channels);
  if (recorded.is_layered) json.add("layered", true);
  if (recorded.has_normalized_coordinates) json.add("normalized", true);
  if (recorded.filters_linearly) json.add("filter", "linear");
  if (recorded.reads_normalized) json.add("read", "normalized");
  if (!recorded.address_modes.empty()) json.add("address", json_list(recorded.address_modes));
  return tagged("texture", to_json(json));
}

JsonText pointer(std::int64_t byte_offset, const Declared& buffer, bool is_integer) {
  const std::int64_t element = size_of(buffer.type);
  if (is_integer || byte_offset % element != 0) {
    const std::string rest = formatted(" {} {}", byte_offset < 0 ? '-' : '+', std::abs(byte_offset));
    return tagged("u64", to_json(formatted("address({}){}", buffer.name, byte_offset != 0 ? rest : "")));
  }
  if (byte_offset == 0) return to_json(buffer.name);
  return to_json(JsonObject().add("buffer", buffer.name).add("offset", byte_offset / element));
}

JsonText struct_of(const std::vector<Part>& fields) {
  std::uint64_t position = 0;
  std::uint64_t alignment = 1;
  bool is_packed = false;
  for (const Part& field : fields) {
    is_packed |= position % field.alignment != 0;
    position += field.size;
    alignment = std::max(alignment, field.alignment);
  }
  JsonObject json;
  json.add("struct", json_list(fields, [](const Part& field) { return field.json; }));
  if (is_packed || position % alignment != 0) json.add("packed", true);
  return to_json(json);
}

class ArgumentWriter {
 public:
  ArgumentWriter(const Draft& draft, std::size_t step, std::span<const Declared> declared)
      : draft_(draft), step_(step), kernel_(draft.recorded->kernels.at(step)), declared_(declared) {}

  [[nodiscard]] JsonText write(ByteView bytes, std::size_t argument) const {
    const image::Parameter& parameter = kernel_.signature.parameters[argument];
    std::vector<Part> fields;
    std::uint64_t position = 0;
    for (const Reference& reference : draft_.references_in(step_, argument)) {
      if (reference.position < position) continue;
      if (reference.position > position)
        fields.push_back(unknown_fields(bytes.subspan(position, reference.position - position), position));
      fields.push_back(write_reference(reference, bytes, parameter));
      position = reference.position + fields.back().size;
    }
    if (fields.empty()) return write_value(bytes, parameter, kernel_.roles[argument]);
    if (position < bytes.size()) fields.push_back(unknown_fields(bytes.subspan(position), position));
    return fields.size() == 1 ? fields.front().json : struct_of(fields);
  }

 private:
  [[nodiscard]] Part write_reference(const Reference& reference, ByteView bytes,
                                     const image::Parameter& parameter) const {
    constexpr std::uint64_t kSize = sizeof reference.value;
    const Buffer& buffer = draft_.buffers[reference.buffer];
    const Declared& declared = declared_[reference.buffer];
    if (buffer.texture != nullptr) return {texture(*buffer.texture, declared.name), kSize, kSize};
    if (const auto map = decode_tensor_map(bytes.subspan(reference.position), buffer); map && !draft_.is_raw)
      return tensor_map(*map, declared.name);
    const bool is_integer = bytes.size() == kSize && (parameter.kind == image::ParameterKind::integer ||
                                                      parameter.kind == image::ParameterKind::not_pointer);
    return {pointer(static_cast<std::int64_t>(reference.value - buffer.address), declared, is_integer), kSize, kSize};
  }

  [[nodiscard]] JsonText write_value(ByteView bytes, const image::Parameter& parameter,
                                     const starter::Role& role) const {
    using Kind = starter::Role::Kind;
    if (draft_.is_raw) return raw_bytes(bytes).json;
    if (parameter.kind == image::ParameterKind::pointer)
      return std::ranges::count(bytes, 0) == std::ssize(bytes) ? JsonText() : raw_bytes(bytes).json;
    if (role.kind == Kind::value && !is_four_bit(role.type.element)) return numbers(role.type.element, bytes).json;
    return (bytes.size() == sizeof(std::int64_t) ? numbers(ElementType::i64, bytes) : unknown_fields(bytes, 0)).json;
  }

  const Draft& draft_;
  std::size_t step_;
  const RecordedModule::Kernel& kernel_;
  std::span<const Declared> declared_;
};

}  // namespace

JsonText write_arguments(const Draft& draft, std::size_t step, std::span<const Declared> declared) {
  const ArgumentWriter writer(draft, step, declared);
  std::size_t argument = 0;
  return json_list(std::get<record::Launch>(draft.recorded->record.steps[step]).arguments,
                   [&](const Bytes& bytes) { return writer.write(bytes, argument++); });
}

std::optional<JsonText> write_numbers(ElementType type, ByteView bytes) {
  std::vector<JsonText> items;
  for (std::uint64_t index = 0; index < bytes.size() / size_of(type); ++index) {
    const std::uint64_t bits = load_element(type, bytes.data(), index);
    const double value = numeric::to_double(numeric::decode(type, bits));
    if (!std::isfinite(value) || (value == 0 && bits != 0) || (type == ElementType::boolean && bits > 1))
      return std::nullopt;
    items.push_back(type == ElementType::boolean ? to_json(bits == 1) : JsonText{numeric::text_of(type, bits)});
  }
  return items.size() == 1 ? items.front() : json_list(items);
}

}  // namespace cubin::capture
