#include "toolchain/python.hpp"

namespace cubin::toolchain {

/// The files of python/.
std::span<const Script> shared_scripts();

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
  for (const std::span<const Script> group : {shared_scripts(), scripts}) {
    for (const auto& [name, text] : group) workspace.write(std::string(name), text);
  }
  return {python, workspace.path() / "main.py", workspace.path()};
}

void throw_if_refusal(const Json& answer) {
  const Json* const found = answer.find("error");
  if (found == nullptr) return;
  const JsonFields error(*found, "an error");
  throw Error(error.require("kind").text == "invalid" ? ErrorKind::invalid : ErrorKind::unsupported,
              error.require("message").text);
}

}  // namespace cubin::toolchain
