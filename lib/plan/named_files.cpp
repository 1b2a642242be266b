#include "plan/named_files.hpp"

#include "plan/scope.hpp"

namespace cubin::plan {
namespace {

void add_paths(const std::optional<spec::Module>& module, std::vector<spec::Text>& paths) {
  if (!module) return;
  for (const std::optional<spec::Text>& path :
       {module->path, module->replaced_path, module->triton, module->database}) {
    if (path) paths.push_back(*path);
  }
  if (module->database) paths.push_back({module->database->value + "/compile_commands.json", module->database->where});
}

void add_paths(const spec::Buffer& buffer, std::vector<spec::Text>& paths) {
  for (const std::optional<spec::Values>* values : {&buffer.init, &buffer.expect}) {
    if (!*values) continue;
    if (const auto* const file = std::get_if<spec::FileValues>(&(*values)->value)) paths.push_back(file->path);
    if (const auto* const python = std::get_if<spec::PythonValues>(&(*values)->value)) {
      const auto& [text, where] = python->reference;
      paths.push_back({text.substr(0, text.rfind(':')), where});
    }
  }
  for (const spec::Buffer& field : buffer.fields) add_paths(field, paths);
}

}  // namespace

std::set<std::string> files_named_by(const spec::Spec& spec) {
  std::vector<spec::Text> paths;
  add_paths(spec.module, paths);
  for (const spec::Launch& launch : spec.launches) add_paths(launch.module, paths);
  for (const spec::Buffer& buffer : spec.buffers) add_paths(buffer, paths);

  const device::Properties any_device = device::reference_properties();
  std::set<std::string> files;
  for (const spec::Case& chosen : spec::cases_of(spec)) {
    std::optional<Scope> scope;
    for (const spec::Text& path : paths) {
      try {
        files.insert((scope ? *scope : scope.emplace(spec, chosen, any_device)).path(path));
      } catch (const Error&) {
        scope.reset();  // The case will report it.
      }
    }
    // Only a variable makes the next case's differ.
    std::erase_if(paths, [](const spec::Text& path) { return path.value.find("${") == std::string::npos; });
  }
  return files;
}

}  // namespace cubin::plan
