#include <cstdio>

#include "command_line.hpp"
#include "report/terminal.hpp"
#include "support/error.hpp"

namespace cubin::tool {
namespace {

ExitCode fail(ExitCode code, std::string_view message) {
  const std::string label = report::Terminal(stderr).painted("cubin-tool: error:", report::Colour::red);
  std::fputs(formatted("{} {}\n", label, report::printable(message)).c_str(), stderr);
  return code;
}

ExitCode run_tool(int argc, char** argv) {
  try {
    return std::visit([](const auto& command) { return execute(command); }, parse_command_line(argc, argv));
  } catch (const Error& error) {
    return fail(error.kind() == ErrorKind::invalid ? ExitCode::invalid : ExitCode::unsupported, error.what());
  } catch (const std::bad_alloc&) {
    return fail(ExitCode::unsupported, "out of memory");
  } catch (const std::exception& error) {
    return fail(ExitCode::unsupported, formatted("internal error: {}", error.what()));
  }
}

}  // namespace
}  // namespace cubin::tool

int main(int argc, char** argv) { return static_cast<int>(cubin::tool::run_tool(argc, argv)); }
