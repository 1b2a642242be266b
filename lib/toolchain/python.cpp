#include "toolchain/python.hpp"

namespace cubin::toolchain {

std::string find_python(std::string_view user) {
  const std::string chosen = environment("CUBIN_PYTHON").value_or("");
  const std::optional<std::string> python = find_program(chosen.empty() ? "python3" : chosen);
  if (!python && !chosen.empty())
    unsupported("{} needs Python, but CUBIN_PYTHON is {}, which is no program", user, chosen);
  if (!python) unsupported("{} needs Python, but there is no python3 on the path; set CUBIN_PYTHON", user);
  return *python;
}

std::vector<std::string> install_scripts(std::span<const Script> scripts, const std::string& python,
                                         const Workspace& workspace) {
  for (const auto& [name, text] : scripts) workspace.write(std::string(name), text);
  return {python, workspace.path() / "main.py", workspace.path()};
}

}  // namespace cubin::toolchain
