#include "spec/read_launch.hpp"

#include "diagnostic/suggestion.hpp"
#include "numeric/type_names.hpp"
#include "spec/fields.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

std::vector<Text> read_texts(const Json& value, std::string_view key) {
  std::vector<Text> texts;
  for (const Json& item : one_or_many(value)) texts.push_back(read_text(item, key));
  return texts;
}

std::string read_code(const Json& value, std::string_view key) {
  return joined(read_texts(value, key), "\n", [](const Text& line) { return line.value; }) + "\n";
}

std::map<std::string, Text> read_defines(const Json& value, std::string_view key) {
  std::map<std::string, Text> defines;
  for (std::size_t index = 0; index < as_object(value, key).keys.size(); ++index) {
    defines.emplace(value.keys[index].value, read_scalar_text(value.items[index], "a define"));
  }
  return defines;
}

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

Argument read_argument(const Json& value);

std::vector<Argument> read_arguments(const Json& value, std::string_view key) {
  std::vector<Argument> arguments;
  for (const Json& item : as_list(value, key)) arguments.push_back(read_argument(item));
  return arguments;
}

/// The short form, in which the key is the type: {"i64": "n"}.
Argument::Numbers read_short_numbers(const Json& value) {
  const auto key =
      std::find_if(value.keys.begin(), value.keys.end(), [](const Text& text) { return text.value != "align"; });
  if (key == value.keys.end())
    refuse_at(value.where, R"(this argument has no value; a scalar looks like {{"i32": 1}})");
  if (!numeric::parse_type(key->value) && key->value.find("${") == std::string::npos) {
    std::vector<std::string> known = numeric::type_names();
    known.insert(known.end(), {"buffer", "type", "struct", "bytes", "tensor_map"});
    refuse_at(key->where, "unknown key `{}` in an argument{}", key->value, suggestion(key->value, known, "keys"));
  }
  const Fields fields(value, "an argument", {key->value, "align"});
  return {*key, fields.required(key->value, read_value_list)};
}

decltype(Argument::value) read_argument_object(const Json& value) {
  if (value.find("tensor_map") != nullptr) {
    const Fields fields(Fields(value, "a tensor map argument", {"tensor_map", "align"}).require("tensor_map"),
                        "a tensor map", {"buffer", "box", "swizzle"});
    return Argument::TensorMap{fields.required("buffer", read_text).value, fields.required("box", read_formulas),
                               fields.optional("swizzle", read_formula)};
  }
  if (value.find("buffer") != nullptr || value.find("offset") != nullptr) {
    const Fields fields(value, "a pointer argument", {"buffer", "offset", "align"});
    return Argument::Pointer{fields.required("buffer", read_text).value, fields.optional("offset", read_formula)};
  }
  if (value.find("struct") != nullptr) {
    return Argument::Struct{Fields(value, "a struct argument", {"struct", "align"}).required("struct", read_arguments)};
  }
  if (value.find("bytes") != nullptr)
    return read_hex(Fields(value, "a bytes argument", {"bytes", "align"}).require("bytes"));
  if (value.find("type") == nullptr && value.find("value") == nullptr) return read_short_numbers(value);
  const Fields fields(value, "a scalar argument", {"type", "value", "align"});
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

Extent read_extent(const Json& value, std::string_view key) {
  Extent extent = read_formulas(value, key);
  if (extent.value.empty() || extent.value.size() > 3)
    refuse_at(value.where, "{} takes one to three sizes, not {}", key, extent.value.size());
  return extent;
}

}  // namespace

Module read_module(const Json& value, std::string_view key) {
  if (value.kind == Kind::string) return {.where = value.where, .path = read_text(value, key)};
  if (value.kind != Kind::object) refuse_form(value, key, "a path, or an object with path or code");
  const Fields fields(value, "a module", {"path", "code", "options", "defines", "include", "triton"});
  Module module{value.where,
                fields.optional("path", read_text),
                fields.optional("code", read_code),
                fields.optional("options", read_texts).value_or(std::vector<Text>()),
                fields.optional("defines", read_defines).value_or(std::map<std::string, Text>()),
                fields.optional("include", read_texts).value_or(std::vector<Text>()),
                fields.optional("triton", read_text)};
  if (module.path.has_value() == module.code.has_value()) refuse_at(value.where, "a module has either path or code");
  return module;
}

Launch read_launch(const Json& value, const std::optional<Module>& default_module) {
  const Fields fields(value, "a launch",
                      {"kernel", "module", "grid", "block", "cluster", "shared", "cooperative", "dependent", "priority",
                       "repeat", "flops", "bytes", "args"});
  const Json* const arguments = fields.find("args");
  std::optional<Module> module = fields.optional("module", read_module);
  const bool is_triton = module ? module->triton.has_value() : default_module && default_module->triton;
  return {.where = value.where,
          .kernel = fields.required("kernel", read_text),
          .module = std::move(module),
          .grid = fields.required("grid", read_extent),
          .block = is_triton ? fields.optional("block", read_extent) : fields.required("block", read_extent),
          .cluster = fields.optional("cluster", read_extent),
          .shared = fields.optional("shared", read_formula),
          .cooperative = fields.optional("cooperative", read_formula),
          .dependent = fields.optional("dependent", read_formula),
          .priority = fields.optional("priority", read_formula),
          .repeat = fields.optional("repeat", read_formula),
          .flops = fields.optional("flops", read_formula),
          .bytes = fields.optional("bytes", read_formula),
          .arguments = {arguments != nullptr ? read_arguments(*arguments, "args") : std::vector<Argument>(),
                        arguments != nullptr ? arguments->where : value.where}};
}

}  // namespace cubin::spec
