#include "reference/call.hpp"

#include "support/overloaded.hpp"

namespace cubin::reference {
namespace {

using Views = std::span<const expr::BufferView>;

constexpr const char* kArgumentFile = "argument.npy";

/// A Python type's name, and the text that it reads. JSON has no NaN, and no integers beyond 64 bits.
JsonText value_as_json(const Arguments::Value& value) {
  using Pair = std::array<std::string, 2>;
  return json_list(std::visit(
      Overloaded{[](bool flag) {
                   return Pair{"bool", flag ? "1" : "0"};
                 },
                 [](const std::string& text) {
                   return Pair{"str", text};
                 },
                 [](const numeric::Number& number) {
                   return Pair{std::holds_alternative<double>(number) ? "float" : "int", numeric::text_of(number)};
                 }},
      value));
}

JsonObject arrays_as_json(const std::map<std::string, Arguments::Array>& arrays, Views buffers) {
  JsonObject json;
  for (const auto& [name, array] : arrays) {
    JsonObject description;
    description.add("type", name_of(buffers[array.buffer].layout->type)).add("record_axes", array.record_axes);
    json.add(name, description.add("is_single_value", array.is_single_value));
  }
  return json;
}

ByteView contents_of(const expr::BufferView& view, bool is_final) {
  const std::uint8_t* const start = is_final ? view.final : view.initial;
  if (start == nullptr && view.layout->count != 0)
    refuse("{} has integers that do not fit i64; give it a \"type\", such as u64", view.layout->name);
  return {start, view.layout->size_in_bytes()};
}

std::size_t hash_of(ByteView contents) { return std::hash<std::string_view>()(as_text(contents)); }

/// Unlike a file's, a function's integers are surely values and not bits, so they may fill a buffer of floats.
Bytes as_elements(const data::Array& result, const numeric::Layout& layout, bool is_complex) {
  const numeric::NamedType type = result.type.value();
  if (type.is_complex != is_complex || (is_float(type.element) && !is_float(layout.type))) {
    refuse("it returns the type {}, but {} is {}", name_of(type), layout.name,
           name_of(numeric::NamedType{layout.type, is_complex}));
  }
  const std::vector<std::uint64_t> shape(layout.shape.begin(), layout.shape.end() - (is_complex ? 1 : 0));
  if (!data::shapes_agree(result.shape, shape)) {
    refuse("it returns the shape [{}], but {} has the shape [{}]", joined(result.shape, ", "), layout.name,
           joined(shape, ", "));
  }
  const ByteView bytes = result.contents.bytes();
  if (type.element == layout.type) return {bytes.begin(), bytes.end()};
  return in_context("its result for " + layout.name, [&] { return data::converted(bytes, type.element, layout.type); });
}

}  // namespace

Call::Call(Interpreter& interpreter, Function function, const Deadline& deadline)
    : interpreter_(interpreter), function_(std::move(function)) {
  const Json answer = interpreter_.ask(request_to("describe"), deadline);
  for (const Json& item : JsonFields(answer, "Python's answer").require("parameters").items) {
    const JsonFields parameter(item, "a parameter");
    parameters_.push_back({parameter.require("name").text, parameter.required("has_default", read_boolean)});
  }
}

void Call::bind(Arguments arguments, const std::string& output) {
  arguments_ = std::move(arguments);
  outputs_.insert(output);
}

Bytes Call::contents_for(const numeric::Layout& layout, bool is_complex, Views buffers, const Deadline& deadline) {
  if (!is_current(buffers)) {
    outcome_ = Outcome();
    try {
      run(buffers, deadline);
    } catch (const Error& error) {
      outcome_->error = error;
    }
  }
  if (outcome_->error) throw Error(*outcome_->error);
  return as_elements(outcome_->results.at(layout.name), layout, is_complex);
}

bool Call::is_current(Views buffers) const {
  return outcome_ && std::all_of(outcome_->reads.begin(), outcome_->reads.end(), [&](const Read& read) {
           return hash_of(contents_of(buffers[read.buffer], read.is_final)) == read.hash;
         });
}

JsonObject Call::request_to(std::string_view action) const {
  return JsonObject().add("do", action).add("path", function_.path).add("function", function_.name);
}

JsonObject Call::request_to_call(Views buffers) const {
  JsonObject values;
  for (const auto& [name, value] : arguments_.values) values.add(name, value_as_json(value));
  JsonObject request = request_to("call");
  request.add("uses_torch", function_.uses_torch).add("seed", arguments_.seed).add("outputs", json_list(outputs_));
  request.add("values", values).add("initial", arrays_as_json(arguments_.initial, buffers));
  if (arguments_.final) request.add("final", arrays_as_json(*arguments_.final, buffers));
  return request;
}

void Call::run(Views buffers, const Deadline& deadline) {
  interpreter_.prepare(function_.uses_torch);  // Another function may have ended it.
  Json answer = interpreter_.ask(request_to_call(buffers), deadline);
  while (answer.find("read") != nullptr) answer = interpreter_.ask(send_array({answer, "a read"}, buffers), deadline);
  std::remove(interpreter_.path_of(kArgumentFile).c_str());
  for (const auto& [output, file] : members(JsonFields(answer, "Python's answer").require("results"), "results")) {
    const std::string path = interpreter_.path_of(file.text);
    const InputFile result(path);
    std::remove(path.c_str());  // The next call must not write into a file that is mapped.
    outcome_->results.emplace(output.value,
                              in_context("its result for " + output.value, [&] { return data::read_npy(result); }));
  }
}

JsonObject Call::send_array(const JsonFields& wanted, Views buffers) {
  try {
    const bool is_final = wanted.required("is_final", read_boolean);
    const std::map<std::string, Arguments::Array> offered =
        is_final ? arguments_.final.value_or(std::map<std::string, Arguments::Array>()) : arguments_.initial;
    const auto found = offered.find(wanted.require("read").text);
    if (found == offered.end()) refuse("it reads a `final` that was given to another call");
    const Arguments::Array& array = found->second;
    const ByteView contents = contents_of(buffers[array.buffer], is_final);
    outcome_->reads.push_back({array.buffer, is_final, hash_of(contents)});
    OutputFile file(interpreter_.path_of(kArgumentFile));
    data::write_npy({*buffers[array.buffer].layout, array.is_complex, contents}, file);
    file.commit();
  } catch (...) {
    interpreter_.stop();  // It would take the next request for the array.
    throw;
  }
  return JsonObject().add("file", kArgumentFile);
}

Call& Calls::find(const Function& function, double seconds) {
  const std::tuple key(function.path, function.name, function.uses_torch);
  if (!calls_.contains(key)) interpreter_.prepare(function.uses_torch);
  return calls_.try_emplace(key, interpreter_, function, Deadline(seconds)).first->second;
}

}  // namespace cubin::reference
