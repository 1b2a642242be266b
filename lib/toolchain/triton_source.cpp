#include "toolchain/triton_source.hpp"

#include <cmath>
#include <numeric>

#include "compiler/encoding.hpp"
#include "container/architecture.hpp"
#include "json/value.hpp"
#include "json/write.hpp"
#include "numeric/type_names.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"
#include "toolchain/python.hpp"
#include "toolchain/result_cache.hpp"

namespace cubin::toolchain {

/// The files of triton/.
std::span<const Script> triton_scripts();

namespace {

/// NaN, the infinities and integers beyond 64 bits are written as tagged text.
JsonText number_as_json(const numeric::Number& number) {
  const std::string text = numeric::text_of(number);
  if (const double* const real = std::get_if<double>(&number))
    return std::isfinite(*real) ? to_json(*real) : to_json(JsonObject().add("float", text));
  const auto& integer = std::get<numeric::Integer>(number);
  const bool fits = integer >= least_of(numeric::ElementType::i64) && integer <= greatest_of(numeric::ElementType::u64);
  return fits ? JsonText{text} : to_json(JsonObject().add("integer", text));
}

JsonText constant_as_json(const TritonRequest::Constant& constant) {
  return std::visit(
      Overloaded{[](std::nullptr_t) { return JsonText(); }, [](bool value) { return to_json(value); },
                 [](const numeric::Number& value) { return number_as_json(value); },
                 [](const std::string& text) { return to_json(JsonObject().add("text", text)); },
                 [](const TritonRequest::TypeName& name) { return to_json(JsonObject().add("type", name.text)); }},
      constant);
}

/// Without `has_values`, writes only what Triton specialises on, so that most cases of a sweep make the same request.
JsonObject argument_as_json(const TritonRequest::Argument& argument, bool has_values) {
  using Kind = TritonRequest::Argument::Kind;
  constexpr std::uint64_t kDivisor = 16;
  JsonObject json;
  if (argument.kind == Kind::null) return json.add("kind", "null");
  json.add("type", name_of(argument.type));
  if (argument.kind == Kind::scalar) {
    // -1 is neither 1 nor a multiple of 16, so Triton does not specialise on a float or an unknown value.
    const bool is_known_integer = argument.value && !is_float(argument.type);
    const numeric::Integer whole = is_known_integer ? numeric::to_whole(*argument.value).value_or(-1) : -1;
    json.add("kind", "scalar").add("is_one", whole == 1);
    if (has_values && argument.value) json.add("value", number_as_json(*argument.value));
    return json.add("is_multiple_of_16", whole.wrapped() % kDivisor == 0);
  }
  if (has_values) json.add("shape", json_list(argument.shape));
  if (argument.kind == Kind::descriptor) {
    json.add("kind", "descriptor").add("box", json_list(argument.box));
    return json.add("padding", argument.pads_with_nan ? "nan" : "zero");
  }
  const std::uint64_t bytes = std::accumulate(argument.shape.begin(), argument.shape.end(),
                                              std::uint64_t{size_of(argument.type)}, std::multiplies());
  json.add("kind", "pointer").add("is_aligned", argument.byte_offset % kDivisor == 0);
  return json.add("is_within_2gb", bytes >> 31 == 0);
}

std::string text_of(const TritonRequest& request, bool has_values) {
  const container::Architecture& architecture = request.architecture;
  JsonObject target;
  target.add("backend", architecture.is_amd() ? "hip" : "cuda");
  target.add("arch",
             architecture.is_amd() ? to_json(container::amd_processor(architecture.gfx)) : to_json(architecture.sm));
  JsonObject constants;
  for (const auto& [name, value] : request.constants) constants.add(name, constant_as_json(value));
  const auto argument = [&](const TritonRequest::Argument& each) { return argument_as_json(each, has_values); };
  JsonObject json;
  json.add("path", resolved_file(request.path).value_or(request.path)).add("kernel", request.kernel);
  json.add("target", target).add("include", json_list(request.include, resolved_directory));
  json.add("has_values", has_values).add("constants", constants);
  return json.add("arguments", json_list(request.arguments, argument)).text();
}

/// An unreadable result is no fault of the spec, so it is `unsupported` and not `invalid`.
Json parse_result(const InputFile& file) {
  try {
    return parse_strict_json("result.json", file.text());
  } catch (const Error& error) {
    unsupported("Triton's answer cannot be read: {}", error.what());
  }
}

/// The result is the texts of a TritonOutput, or none if values are needed.
ResultCache::Entry run_python(const std::string& python, const std::string& request) {
  const Workspace workspace;
  workspace.write("request.json", request);
  // It runs where the user is, since PYTHONPATH may be relative.
  const Workspace::Outcome outcome =
      workspace.run(install_scripts(triton_scripts(), python, workspace), std::filesystem::current_path());
  const auto has = [&](const char* name) { return std::filesystem::exists(workspace.path() / name); };
  if (!has("result.json")) {
    unsupported("{} ended with exit code {} before Triton had compiled the kernel:\n{}{}", python, outcome.exit_code,
                outcome.log, has("compiler.log") ? trimmed(workspace.read("compiler.log").text()) : "");
  }

  const Json root = parse_result(workspace.read("result.json"));
  const JsonFields result(root, "Triton's answer");
  throw_if_refusal(root);
  if (result.find("needs_values") != nullptr)
    return {"", {{parse_strict_json("request.json", request).find("path")->text}, {}, {}}};
  Dependencies dependencies{result.required("files", read_string_list), result.required("absent", read_string_list),
                            result.required("environment", read_string_list)};
  // A version manager's shim chooses the Python by the directory.
  if (result.optional("uses_directory", read_boolean).value_or(false) || python.find("/shims/") != std::string::npos)
    dependencies.probes.emplace_back(".");
  const auto contents = [&](const char* key) {
    return result.find(key) != nullptr ? std::string(workspace.read(result.require(key).text).text()) : "";
  };
  const std::string passed = joined(result.require("passed").items, "",
                                    [](const Json& flag) { return read_boolean(flag, "passed") ? "+" : "-"; });
  return {compiler::encode_texts(std::vector{contents("cubin"), contents("ptx"), contents("metadata"), passed}),
          dependencies};
}

std::string find_or_compile(const std::string& request) {
  const std::string python = find_python("Triton source");
  std::vector<std::string> key{python, environment("PYENV_VERSION").value_or(""), request};
  for (const Script& script : triton_scripts()) key.emplace_back(script.text);
  const ResultCache cache(std::nullopt, key);
  std::optional<ResultCache::Entry> entry = cache.find();
  if (!entry) cache.store(entry.emplace(run_python(python, request)));
  return std::move(entry->result);
}

std::shared_ptr<const TritonOutput> output_from(std::string_view result) {
  const std::vector<std::string> texts = compiler::decode_texts(result);
  if (texts.empty()) return nullptr;
  TritonOutput output{texts.at(0), texts.at(1), texts.at(2), {}};
  for (const char mark : texts.at(3)) output.is_passed.push_back(mark == '+');
  return std::make_shared<const TritonOutput>(std::move(output));
}

}  // namespace

std::shared_ptr<const TritonOutput> TritonCompiler::answer(const std::string& request) {
  const auto result = [&] { return find_or_compile(request); };
  return answers_.get(request,
                      [&] { return output_from(shared_ != nullptr ? shared_->get(request, result) : result()); });
}

std::shared_ptr<const TritonOutput> TritonCompiler::compile(const TritonRequest& request) {
  const std::shared_ptr<const TritonOutput> output = answer(text_of(request, /*has_values=*/false));
  return output ? output : answer(text_of(request, /*has_values=*/true));
}

}  // namespace cubin::toolchain
