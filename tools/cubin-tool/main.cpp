#include "command_line.hpp"
#include "messages.hpp"

namespace cubin::tool {
namespace {

ExitCode run_tool(int argc, char** argv) {
  try {
    return std::visit([](const auto& command) { return execute(command); }, parse_command_line({argv, argv + argc}));
  } catch (const Error& error) {
    print_error(error.what());
    return exit_code_for(error);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(formatted("internal error: {}", error.what()));
  }
  return ExitCode::unsupported;
}

}  // namespace
}  // namespace cubin::tool

int main(int argc, char** argv) { return static_cast<int>(cubin::tool::run_tool(argc, argv)); }
