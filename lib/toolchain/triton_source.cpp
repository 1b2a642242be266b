#include "toolchain/triton_source.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "compiler/encoding.hpp"
#include "container/amd_target.hpp"
#include "numeric/type_names.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"
#include "toolchain/result_cache.hpp"
#include "toolchain/triton_scripts.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

using nlohmann::json;

json json_of(const numeric::Number& number) {
  if (const double* const real = std::get_if<double>(&number))
    return std::isfinite(*real) ? json(*real) : json{{"float", numeric::text_of(number)}};
  const json value = json::parse(numeric::text_of(number));
  return value.is_number_integer() ? value : json{{"integer", numeric::text_of(number)}};
}

json json_of(const TritonRequest::Constant& constant) {
  return std::visit(Overloaded{[](std::nullptr_t) { return json(); }, [](bool value) { return json(value); },
                               [](const numeric::Number& value) { return json_of(value); },
                               [](const std::string& text) {
                                 return json{{"text", text}};
                               },
                               [](const TritonRequest::TypeName& name) {
                                 return json{{"type", name.text}};
                               }},
                    constant);
}

/// Without `has_values`, only what Triton specialises on, so that most cases of a sweep ask the same.
json json_of(const TritonRequest::Argument& argument, bool has_values) {
  using Kind = TritonRequest::Argument::Kind;
  constexpr std::uint64_t kDivisor = 16;
  if (argument.kind == Kind::null) return {{"kind", "null"}};
  json result{{"type", name_of(argument.type)}};
  if (argument.kind == Kind::scalar) {
    result["kind"] = "scalar";
    const auto whole = argument.value && !is_float(argument.type) ? numeric::to_whole(*argument.value) : std::nullopt;
    result["is_one"] = whole && *whole == 1;
    result["is_multiple_of_16"] = whole && whole->wrapped() % kDivisor == 0;
    if (has_values && argument.value) result["value"] = json_of(*argument.value);
    return result;
  }
  if (has_values) result["shape"] = argument.shape;
  if (argument.kind == Kind::descriptor) {
    result.update(
        {{"kind", "descriptor"}, {"box", argument.box}, {"padding", argument.pads_with_nan ? "nan" : "zero"}});
    return result;
  }
  const std::uint64_t bytes = std::accumulate(argument.shape.begin(), argument.shape.end(),
                                              std::uint64_t{size_of(argument.type)}, std::multiplies());
  result.update(
      {{"kind", "pointer"}, {"is_aligned", argument.byte_offset % kDivisor == 0}, {"is_within_2gb", bytes >> 31 == 0}});
  return result;
}

std::string text_of(const TritonRequest& request, bool has_values) {
  const container::Architecture& architecture = request.architecture;
  json result{{"path", resolved_file(request.path).value_or(request.path)},
              {"kernel", request.kernel},
              {"has_values", has_values},
              {"include", json::array()},
              {"constants", json::object()},
              {"arguments", json::array()}};
  result["target"] = architecture.is_amd()
                         ? json{{"backend", "hip"}, {"arch", container::amd_processor(architecture.gfx)}}
                         : json{{"backend", "cuda"}, {"arch", architecture.sm}};
  for (const std::string& directory : request.include) result["include"].push_back(resolved_directory(directory));
  for (const auto& [name, value] : request.constants) result["constants"][name] = json_of(value);
  for (const auto& argument : request.arguments) result["arguments"].push_back(json_of(argument, has_values));
  return result.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string find_python() {
  const std::string chosen = environment("CUBIN_PYTHON").value_or("");
  const std::optional<std::string> python = find_program(chosen.empty() ? "python3" : chosen);
  if (!python && !chosen.empty())
    unsupported("Triton source needs Python, but CUBIN_PYTHON is {}, which is no program", chosen);
  if (!python) unsupported("Triton source needs Python, but there is no python3 on the path; set CUBIN_PYTHON");
  return *python;
}

/// The result is the texts of a TritonOutput, or none if values are needed.
ResultCache::Entry run_python(const std::string& python, const std::string& request) {
  const Workspace workspace;
  for (const auto& [name, text] : triton_scripts()) workspace.write(std::string(name), text);
  workspace.write("request.json", request);
  // It runs where the user is, since PYTHONPATH may be relative.
  const Workspace::Outcome outcome =
      workspace.run({python, workspace.path() / "main.py", workspace.path()}, std::filesystem::current_path());
  const auto has = [&](const char* name) { return std::filesystem::exists(workspace.path() / name); };
  if (!has("result.json")) {
    unsupported("{} ended with exit code {} before Triton had compiled the kernel:\n{}{}", python, outcome.exit_code,
                outcome.log, has("compiler.log") ? trimmed(workspace.read("compiler.log").text()) : "");
  }

  const json result = json::parse(workspace.read("result.json").text());
  if (const auto error = result.find("error"); error != result.end()) {
    throw Error(error->at("kind") == "invalid" ? ErrorKind::invalid : ErrorKind::unsupported,
                error->at("message").get<std::string>());
  }
  if (result.contains("needs_values")) return {"", {{json::parse(request).at("path").get<std::string>()}, {}, {}}};
  Dependencies dependencies{result.at("files"), result.at("absent"), result.at("environment")};
  // A version manager's shim chooses the Python by the directory.
  if (result.value("uses_directory", false) || python.find("/shims/") != std::string::npos)
    dependencies.probes.emplace_back(".");
  const auto contents = [&](const char* key) {
    return result.contains(key) ? std::string(workspace.read(result.at(key)).text()) : "";
  };
  const std::string passed = joined(result.at("passed"), "", [](bool is_passed) { return is_passed ? "+" : "-"; });
  return {compiler::encode_texts(std::vector{contents("cubin"), contents("ptx"), contents("metadata"), passed}),
          dependencies};
}

std::shared_ptr<const TritonOutput> find_or_compile(const std::string& request) {
  const std::string python = find_python();
  std::vector<std::string> key{python, environment("PYENV_VERSION").value_or(""), request};
  for (const Script& script : triton_scripts()) key.emplace_back(script.text);
  const ResultCache cache(std::nullopt, key);
  std::optional<ResultCache::Entry> entry = cache.find();
  if (!entry) cache.store(entry.emplace(run_python(python, request)));

  const std::vector<std::string> texts = compiler::decode_texts(entry->result);
  if (texts.empty()) return nullptr;
  TritonOutput output{texts.at(0), texts.at(1), texts.at(2), {}};
  for (const char mark : texts.at(3)) output.is_passed.push_back(mark == '+');
  return std::make_shared<const TritonOutput>(std::move(output));
}

}  // namespace

std::shared_ptr<const TritonOutput> TritonCompiler::answer(const std::string& request) {
  return answers_.get(request, [&] { return find_or_compile(request); });
}

std::shared_ptr<const TritonOutput> TritonCompiler::compile(const TritonRequest& request) {
  const std::shared_ptr<const TritonOutput> output = answer(text_of(request, /*has_values=*/false));
  return output ? output : answer(text_of(request, /*has_values=*/true));
}

}  // namespace cubin::toolchain
