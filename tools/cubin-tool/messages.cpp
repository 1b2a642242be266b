#include "messages.hpp"

#include "report/terminal.hpp"
#include "support/format.hpp"

namespace cubin::tool {
namespace {

/// Not Terminal::write: there is nowhere left to report that this failed.
void print(std::string_view label, report::Colour colour, std::string_view message) {
  const std::string painted = report::Terminal(stderr).painted(formatted("cubin-tool: {}:", label), colour);
  std::fputs(formatted("{} {}\n", painted, report::printable(message)).c_str(), stderr);
}

}  // namespace

void print_error(std::string_view message) { print("error", report::Colour::red, message); }

void print_warning(std::string_view message) { print("warning", report::Colour::yellow, message); }

}  // namespace cubin::tool
