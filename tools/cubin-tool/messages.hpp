// Help, errors and warnings.
#pragma once

#include <string_view>

#include "exit_code.hpp"
#include "support/output_file.hpp"

namespace cubin::tool {

/// Prints the text for --help or --version on standard output, and returns success.
ExitCode print_help(std::string_view text);

void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

/// Writes the rules, and warns if Make would misread them.
void write_depfile(const std::string& rules, OutputFile& out);

}  // namespace cubin::tool
