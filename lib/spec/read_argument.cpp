#include "diagnostic/suggestion.hpp"
#include "numeric/type_names.hpp"
#include "spec/read_parts.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

Bytes read_hex(const Json& value) {
  std::string digits = read_text(value, "bytes").value;
  std::erase_if(digits, is_space);
  Bytes bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    const std::string_view pair = std::string_view(digits).substr(at, 2);
    const auto byte = numeric::Integer::parse(pair, 16);
    if (!byte || pair.size() != 2 || pair[0] == '-')
      refuse_at(value.where, R"(bytes takes pairs of hex digits, as in "00ff")");
    bytes.push_back(static_cast<std::uint8_t>(byte->wrapped()));
  }
  return bytes;
}

/// The short form, in which the key is the type: {"i64": "n"}.
Argument::Numbers read_short_numbers(const Json& value) {
  const auto key =
      std::find_if(value.keys.begin(), value.keys.end(), [](const Text& text) { return text.value != "align"; });
  if (key == value.keys.end())
    refuse_at(value.where, R"(this argument has no value; a scalar looks like {{"i32": 1}})");
  if (!numeric::parse_type(key->value) && key->value.find("${") == std::string::npos) {
    std::vector<std::string> known = numeric::type_names();
    known.insert(known.end(), {"buffer", "type", "struct", "bytes", "contents", "tensor_map", "descriptor", "texture"});
    refuse_at(key->where, "unknown key `{}` in an argument{}", key->value, suggestion(key->value, known, "keys"));
  }
  const JsonFields fields(value, "an argument", {key->value, "align"});
  return {*key, fields.required(key->value, read_value_list)};
}

Located<std::vector<Text>> read_address_modes(const Json& value, std::string_view what) {
  return {read_texts(value, what), value.where};
}

Argument::View read_view(const JsonFields& fields, std::string_view buffer_key) {
  return {.buffer = fields.required(buffer_key, read_text).value,
          .type = fields.optional("type", read_text),
          .shape = fields.optional("shape", read_formulas),
          .strides = fields.optional("strides", read_formulas),
          .offset = fields.optional("offset", read_formula)};
}

/// There are two forms: {"descriptor": "x", ...}, and like a tensor map, {"descriptor": {"buffer": "x", ...}}.
Argument::Descriptor read_descriptor(const Json& argument) {
  const bool is_nested = argument.find("descriptor")->kind == Kind::object;
  const Json& value =
      is_nested ? JsonFields(argument, "a descriptor argument", {"descriptor"}).require("descriptor") : argument;
  const std::string_view buffer_key = is_nested ? "buffer" : "descriptor";
  const JsonFields fields(value, "a descriptor", {buffer_key, "shape", "strides", "offset", "box", "fill"});
  return {read_view(fields, buffer_key), fields.optional("box", read_formulas), fields.optional("fill", read_text)};
}

Argument::TensorMap read_tensor_map(const Json& value) {
  const JsonFields fields(value, "a tensor map",
                          {"buffer", "type", "shape", "strides", "offset", "box", "element_strides", "swizzle",
                           "interleave", "l2_promotion", "fill", "memory"});
  return {.view = read_view(fields, "buffer"),
          .box = fields.required("box", read_formulas),
          .element_strides = fields.optional("element_strides", read_formulas),
          .swizzle = fields.optional("swizzle", read_formula),
          .interleave = fields.optional("interleave", read_formula),
          .l2_promotion = fields.optional("l2_promotion", read_formula),
          .fill = fields.optional("fill", read_text),
          .memory = fields.optional("memory", read_text)};
}

Argument::Texture read_texture(const Json& value) {
  const JsonFields fields(value, "a texture",
                          {"buffer", "channels", "layered", "normalized", "filter", "address", "read", "memory"});
  return {.buffer = fields.required("buffer", read_text).value,
          .channels = fields.optional("channels", read_formula),
          .layered = fields.optional("layered", read_formula),
          .normalized = fields.optional("normalized", read_formula),
          .filter = fields.optional("filter", read_text),
          .address = fields.optional("address", read_address_modes),
          .read = fields.optional("read", read_text),
          .memory = fields.optional("memory", read_text)};
}

decltype(Argument::value) read_argument_object(const Json& value) {
  if (value.find("tensor_map") != nullptr)
    return read_tensor_map(JsonFields(value, "a tensor map argument", {"tensor_map", "align"}).require("tensor_map"));
  if (value.find("descriptor") != nullptr) return read_descriptor(value);
  if (value.find("texture") != nullptr)
    return read_texture(JsonFields(value, "a texture argument", {"texture", "align"}).require("texture"));
  if (value.find("contents") != nullptr) {
    const JsonFields fields(value, "a contents argument", {"contents", "align"});
    return Argument::Contents{fields.required("contents", read_text).value};
  }
  if (value.find("buffer") != nullptr || value.find("offset") != nullptr) {
    const JsonFields fields(value, "a pointer argument", {"buffer", "offset", "align"});
    return Argument::Pointer{fields.required("buffer", read_text).value, fields.optional("offset", read_formula)};
  }
  if (value.find("struct") != nullptr) {
    const JsonFields fields(value, "a struct argument", {"struct", "packed", "align"});
    return Argument::Struct{fields.required("struct", read_arguments),
                            fields.optional("packed", read_boolean).value_or(false)};
  }
  if (value.find("bytes") != nullptr)
    return read_hex(JsonFields(value, "a bytes argument", {"bytes", "align"}).require("bytes"));
  if (value.find("type") == nullptr && value.find("value") == nullptr) return read_short_numbers(value);
  const JsonFields fields(value, "a scalar argument", {"type", "value", "align"});
  return Argument::Numbers{fields.required("type", read_text), fields.required("value", read_value_list)};
}

Argument read_argument(const Json& value) {
  switch (value.kind) {
    case Kind::null: return {value.where, Argument::Null{}};
    case Kind::string: return {value.where, Argument::Pointer{value.text, std::nullopt}};
    case Kind::list: refuse_at(value.where, R"(a list needs a type, as in {{"f32": [1, 2]}} or {{"struct": [...]}})");
    case Kind::object: break;
    default: return {value.where, Argument::Untyped{value.text}};
  }
  Argument argument{value.where, read_argument_object(value)};
  if (const Json* const align = value.find("align")) argument.align = read_formula(*align, "align");
  return argument;
}

}  // namespace

std::vector<Argument> read_arguments(const Json& value, std::string_view key) {
  std::vector<Argument> arguments;
  for (const Json& item : as_list(value, key)) arguments.push_back(read_argument(item));
  return arguments;
}

}  // namespace cubin::spec
