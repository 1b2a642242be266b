// Help, errors and warnings.
#pragma once

#include <string_view>

#include "exit_code.hpp"

namespace cubin::tool {

/// Prints the text for --help or --version on standard output, and returns success.
ExitCode print_help(std::string_view text);

void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

}  // namespace cubin::tool
