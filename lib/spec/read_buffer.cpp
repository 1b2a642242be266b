#include "expr/lexer.hpp"
#include "spec/read_parts.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

FileValues read_file_values(const Json& value) {
  const JsonFields fields(value, "a file reference", {"file", "tensor", "pointers"});
  FileValues values{fields.required("file", read_text), fields.optional("tensor", read_text)};
  if (const Json* const pointers = fields.find("pointers")) {
    for (const auto& [buffer, address] : members(*pointers, "pointers"))
      values.pointers.emplace_back(buffer, read_formula(address, "an address"));
  }
  return values;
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

bool is_file(const std::optional<Values>& values) {
  return values && std::holds_alternative<FileValues>(values->value);
}

/// Refuses keys that would look as if they had an effect.
void refuse_unused(const JsonFields& keys, std::initializer_list<std::string_view> unused, std::string_view reason) {
  for (const std::string_view key : unused) {
    if (const Json* const value = keys.find(key)) refuse_at(value->where, "{} does nothing, because {}", key, reason);
  }
}

/// Reads what a buffer or a field holds and should hold. `buffer` keeps what the keys leave out.
void read_contents(const JsonFields& keys, const std::string& what, Buffer& buffer) {
  if (keys.find("init") != nullptr) buffer.init = keys.required("init", read_values);
  if (keys.find("expect") != nullptr) buffer.expect = keys.required("expect", read_values);
  buffer.is_mutable = keys.optional("mutable", read_boolean).value_or(buffer.is_mutable);
  buffer.where_expected = keys.optional("where", read_formula);
  buffer.tolerance = keys.optional("tolerance", read_tolerance);
  if (const Json* const order = keys.find("order"))
    buffer.is_unordered = read_choice(*order, "order", {"exact", "any"}) == "any";
  if (!buffer.expect) refuse_unused(keys, {"where", "tolerance", "order"}, what + " has no expect");
}

/// `defaults` has the init, expect and mutable of the field's buffer.
Buffer read_field(const Text& name, const Json& value, const Buffer& defaults) {
  if (!is_identifier(name.value) || expr::is_keyword(name.value))
    refuse_at(name.where, "`{}` cannot name a field: a name is a C identifier, and no keyword", name.value);
  Buffer field;
  field.name = formatted("{}.{}", defaults.name, name.value);
  field.where = name.where;
  field.init = defaults.init;
  field.expect = defaults.expect;
  field.is_mutable = defaults.is_mutable;
  for (std::optional<Values>* values : {&field.init, &field.expect}) {
    if (is_file(*values)) std::get<FileValues>((*values)->value).has_records = true;
  }
  const std::string what = "field " + field.name;
  const JsonFields keys(
      value, what, {"type", "shape", "init", "expect", "where", "tolerance", "order", "mutable", "align", "offset"});
  read_contents(keys, what, field);
  field.type = keys.required("type", read_text);
  field.shape = keys.optional("shape", read_formulas);
  field.align = keys.optional("align", read_formula);
  field.offset = keys.optional("offset", read_formula);
  return field;
}

/// The fields take over the buffer's contents.
void read_records(const JsonFields& keys, Buffer& buffer) {
  constexpr std::size_t kMaxFields = 256;
  const Json& given = keys.require("fields");
  for (const auto& [name, value] : members(given, "fields")) buffer.fields.push_back(read_field(name, value, buffer));
  if (buffer.fields.empty() || buffer.fields.size() > kMaxFields)
    refuse_at(given.where, "a record has 1 to {} fields, not {}", kMaxFields, buffer.fields.size());
  buffer.init = buffer.expect = std::nullopt;
  buffer.align = keys.optional("align", read_formula);
  buffer.is_packed = keys.optional("packed", read_boolean).value_or(false);
}

}  // namespace

Buffer read_buffer(const Text& name, const Json& value) {
  const std::string what = formatted("buffer {}", name.value);
  const JsonFields keys(value, what,
                        {"type", "shape", "init", "expect", "where", "tolerance", "order", "mutable", "symbol",
                         "module", "memory", "address", "fields", "align", "packed"});
  Buffer buffer;
  buffer.name = name.value;
  buffer.where = name.where;
  const bool has_fields = keys.find("fields") != nullptr;
  for (const std::string_view key : {"type", "where", "tolerance", "order"}) {
    if (const Json* const given = keys.find(key); given != nullptr && has_fields)
      refuse_at(given->where, "{} has fields, so {} belongs to each of them", what, key);
  }
  read_contents(keys, what, buffer);
  const bool has_file = is_file(buffer.init) || is_file(buffer.expect);
  buffer.type = has_file || has_fields ? keys.optional("type", read_text) : keys.required("type", read_text);
  buffer.shape = has_file ? keys.optional("shape", read_formulas) : keys.required("shape", read_formulas);
  buffer.symbol = keys.optional("symbol", read_text);
  buffer.module = keys.optional("module", read_module);
  if (!buffer.symbol) refuse_unused(keys, {"module"}, what + " has no symbol");
  if (const Json* const memory = keys.find("memory")) {
    buffer.is_pinned = read_choice(*memory, "memory", {"device", "pinned"}) == "pinned";
    if (buffer.is_pinned && buffer.symbol) refuse_at(memory->where, "a module's variable cannot be in pinned memory");
  }
  buffer.address = keys.optional("address", read_formula);
  if (buffer.address && (buffer.symbol || buffer.is_pinned))
    refuse_at(buffer.address->where(), "neither a variable nor pinned memory can have a fixed address");
  if (has_fields) {
    read_records(keys, buffer);
  } else {
    refuse_unused(keys, {"align", "packed"}, what + " has no fields");
  }
  return buffer;
}

}  // namespace cubin::spec
