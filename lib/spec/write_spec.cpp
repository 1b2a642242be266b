#include "spec/write_spec.hpp"

#include "json/value.hpp"

namespace cubin::spec {
namespace {

/// Each item of the outermost `levels` levels of lists and objects gets a line of its own.
std::string lay_out(const Json& value, int levels, const std::string& indent) {
  if (value.kind == Json::Kind::string) return to_json(value.text).text;
  const bool is_object = value.kind == Json::Kind::object;
  if (!is_object && value.kind != Json::Kind::list) return value.text;

  std::vector<std::string> items;
  for (std::size_t index = 0; index < value.items.size(); ++index) {
    const std::string key = is_object ? value.keys[index].value : "";
    int inner_levels = levels - 1;
    if (indent.empty() && key == "buffers") inner_levels = 1;
    if (indent.empty() && key == "launches") inner_levels = 2;
    items.push_back((is_object ? to_json(key).text + ": " : "") +
                    lay_out(value.items[index], inner_levels, indent + "  "));
  }
  const std::string body = levels > 0 && !items.empty()
                               ? formatted("\n{0}  {1}\n{0}", indent, joined(items, ",\n  " + indent))
                               : joined(items, ", ");
  return is_object ? "{" + body + "}" : "[" + body + "]";
}

}  // namespace

std::string write_spec(const JsonObject& spec) { return lay_out(parse_strict_json("spec", spec.text()), 1, "") + "\n"; }

std::string escape_variables(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) plain += text.substr(at, 2) == "${" ? "$$" : text.substr(at, 1);
  return plain;
}

}  // namespace cubin::spec
