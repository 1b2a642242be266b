#include "spec/read_parts.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

FileValues read_file_values(const Json& value) {
  const JsonFields fields(value, "a file reference", {"file", "tensor"});
  return {fields.required("file", read_text), fields.optional("tensor", read_text)};
}

RandomValues read_random_values(const Json& value) {
  const JsonFields fields(value, "init", {"uniform", "normal", "permutation", "file"});
  if (value.keys.size() != 1) refuse_at(value.where, "init takes exactly one of uniform, normal, permutation and file");
  const bool is_uniform = fields.find("uniform") != nullptr;
  const std::string& key = value.keys.front().value;
  const Json& pair = value.items.front();
  if (as_list(pair, key).size() != 2) {
    refuse_at(pair.where, "{} takes two numbers: {}", key, is_uniform ? "[low, high]" : "[mean, standard deviation]");
  }
  return {is_uniform ? RandomValues::Kind::uniform : RandomValues::Kind::normal, read_formula(pair.items[0], key),
          read_formula(pair.items[1], key)};
}

PythonValues read_python_values(const Json& value) {
  const JsonFields fields(value, "a Python reference", {"python", "arrays"});
  const Json* const arrays = fields.find("arrays");
  return {fields.required("python", read_text),
          arrays != nullptr && read_choice(*arrays, "arrays", {"numpy", "torch"}) == "torch"};
}

Values read_values(const Json& value, std::string_view key) {
  if (value.find("python") != nullptr) return {read_python_values(value), value.where};
  if (value.kind == Kind::list) return {read_value_list(value, key), value.where};
  if (value.kind != Kind::object) return {read_formula(value, key), value.where};
  if (key == "init" && value.find("permutation") != nullptr)
    return {
        PermutationValues{JsonFields(value, "a permutation", {"permutation"}).required("permutation", read_formula)},
        value.where};
  if (key == "expect" && value.find("sorted") != nullptr)
    return {SortedValues{JsonFields(value, "a sorted array", {"sorted"}).required("sorted", read_text)}, value.where};
  if (key == "expect" || value.find("file") != nullptr || value.find("tensor") != nullptr)
    return {read_file_values(value), value.where};
  return {read_random_values(value), value.where};
}

Tolerance read_tolerance(const Json& value, std::string_view key) {
  if (value.kind == Kind::string && lowercase(value.text) == "exact") return {};
  if (value.kind != Kind::object)
    refuse_type(value, key, R"({"rtol": r, "atol": a}, {"ulp": n}, {"accumulate": type} or "exact")");
  const JsonFields fields(value, "a tolerance", {"rtol", "atol", "ulp", "accumulate", "factor"});
  Tolerance tolerance{fields.optional("rtol", read_formula), fields.optional("atol", read_formula),
                      fields.optional("ulp", read_formula), fields.optional("accumulate", read_text),
                      fields.optional("factor", read_formula)};
  if (tolerance.factor && !tolerance.accumulate)
    refuse_at(tolerance.factor->where(), "factor does nothing without accumulate");
  if (tolerance.ulp.has_value() == (tolerance.rtol || tolerance.atol || tolerance.accumulate)) {
    refuse_at(value.where, "a tolerance has either ulp, or rtol and atol; accumulate goes with those two");
  }
  return tolerance;
}

}  // namespace

Buffer read_buffer(const Text& name, const Json& value) {
  const std::string what = formatted("buffer {}", name.value);
  const JsonFields fields(
      value, what,
      {"type", "shape", "init", "expect", "where", "tolerance", "order", "mutable", "symbol", "module", "memory"});
  Buffer buffer;
  buffer.name = name.value;
  buffer.where = name.where;
  buffer.init = fields.optional("init", read_values);
  buffer.expect = fields.optional("expect", read_values);
  const auto is_file = [](const std::optional<Values>& values) {
    return values && std::holds_alternative<FileValues>(values->value);
  };
  const bool has_file = is_file(buffer.init) || is_file(buffer.expect);
  buffer.type = has_file ? fields.optional("type", read_text) : fields.required("type", read_text);
  buffer.shape = has_file ? fields.optional("shape", read_formulas) : fields.required("shape", read_formulas);
  buffer.where_expected = fields.optional("where", read_formula);
  buffer.tolerance = fields.optional("tolerance", read_tolerance);
  buffer.symbol = fields.optional("symbol", read_text);
  buffer.module = fields.optional("module", read_module);
  if (buffer.module && !buffer.symbol)
    refuse_at(buffer.module->where, "module does nothing, because {} has no symbol", what);
  buffer.is_mutable = fields.optional("mutable", read_boolean).value_or(false);
  if (const Json* const memory = fields.find("memory")) {
    buffer.is_pinned = read_choice(*memory, "memory", {"device", "pinned"}) == "pinned";
    if (buffer.is_pinned && buffer.symbol) refuse_at(memory->where, "a module's variable cannot be in pinned memory");
  }
  if (const Json* const order = fields.find("order"))
    buffer.is_unordered = read_choice(*order, "order", {"exact", "any"}) == "any";
  // Without `expect`, these keys would look like a check while checking nothing.
  for (const std::string_view key : {"where", "tolerance", "order"}) {
    if (const Json* const unused = fields.find(key); unused != nullptr && !buffer.expect) {
      refuse_at(unused->where, "{} does nothing, because {} has no expect", key, what);
    }
  }
  return buffer;
}

}  // namespace cubin::spec
