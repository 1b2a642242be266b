#include "spec/read_module.hpp"

#include "spec/fields.hpp"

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

}  // namespace

Module read_module(const Json& value, std::string_view key) {
  if (value.kind == Kind::string) return {.where = value.where, .path = read_text(value, key)};
  if (value.kind != Kind::object) refuse_form(value, key, "a path, or an object with path or code");
  const Fields fields(value, "a module",
                      {"path", "code", "options", "defines", "include", "triton", "compiler", "database"});
  Module module{value.where,
                fields.optional("path", read_text),
                fields.optional("code", read_code),
                fields.optional("options", read_texts).value_or(std::vector<Text>()),
                fields.optional("defines", read_defines).value_or(std::map<std::string, Text>()),
                fields.optional("include", read_texts).value_or(std::vector<Text>()),
                fields.optional("triton", read_text),
                fields.optional("compiler", read_text),
                fields.optional("database", read_text)};
  if (module.path.has_value() == module.code.has_value()) refuse_at(value.where, "a module has either path or code");
  if (module.code && module.database) refuse_at(module.database->where, "a database has no entry for inline code");
  return module;
}

}  // namespace cubin::spec
