#include "toolchain/nvcc_source.hpp"

#include "compiler/rejection.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

std::string include_line(const std::string& path) {
  if (path.find_first_of("\"\n") != std::string::npos)
    refuse("{}: nvcc cannot be given a path that has a quote or a line break", path);
  return formatted("#include \"{}\"\n", path);
}

std::string source_lines(const compiler::Request& request) {
  if (const std::optional<std::string> path = resolved_file(request.name)) return include_line(*path);
  return formatted("#line 1 {:?}\n{}\n\n", request.name, without_byte_order_mark(request.source));
}

}  // namespace

std::string main_file_text(const compiler::Request& request, const std::vector<std::string>& pre_includes) {
  // nvcc mangles static names with the file's first external definition, or else with its process ID, which varies.
  std::string text = "int cubin_module = 0;\n" + joined(pre_includes, "", include_line) + source_lines(request);
  text += formatted("#line 1 \"{}\"\n", kInstancesName);
  for (std::size_t index = 0; index < request.name_expressions.size(); ++index)
    text +=
        formatted("__device__ void* {}{} = (void*)({});\n", kInstancePrefix, index, request.name_expressions[index]);
  return text;
}

compiler::Output take_instances(std::string_view ptx, const compiler::Request& request) {
  compiler::Output output;
  output.ptx = ptx;
  // Backwards, so that a search for cubin_instance_1 cannot find cubin_instance_10.
  for (std::size_t index = request.name_expressions.size(); index-- > 0;) {
    const std::string& expression = request.name_expressions[index];
    const std::string variable = formatted("{}{}", kInstancePrefix, index);
    const std::size_t at = output.ptx.find(variable + " = ");
    if (at == std::string::npos)
      throw compiler::Rejection(request.name, formatted("{} is not a kernel", expression), /*is_about_name=*/true);
    const std::size_t value = at + variable.size() + 3;
    const std::size_t end = output.ptx.find(';', value);
    output.symbols[expression] = output.ptx.substr(value, end - value);
    // Debugging information refers to the variable, which must then stay.
    if (output.ptx.find(variable, end) != std::string::npos) continue;
    const std::size_t line = output.ptx.rfind('\n', at);
    output.ptx.erase(line, end + 1 - line);
  }
  return output;
}

}  // namespace cubin::toolchain
