#include "messages.hpp"

#include "report/terminal.hpp"
#include "support/format.hpp"

namespace cubin::tool {
namespace {

/// Does not use Terminal::write, which throws: there is nowhere left to report a failure.
void print(std::string_view label, report::Colour colour, std::string_view message) {
  const std::string coloured = report::Terminal(stderr).coloured(formatted("cubin-tool: {}:", label), colour);
  std::fputs(formatted("{} {}\n", coloured, report::printable(report::abridged(message))).c_str(), stderr);
}

}  // namespace

ExitCode print_help(std::string_view text) {
  report::Terminal(stdout).write(text);
  return ExitCode::success;
}

void print_error(std::string_view message) { print("error", report::Colour::red, message); }

void print_warning(std::string_view message) { print("warning", report::Colour::yellow, message); }

void print_note(std::string_view message) { print("note", report::Colour::green, message); }

}  // namespace cubin::tool
