// Errors and warnings, on standard error.
#pragma once

#include <string_view>

#include "support/output_file.hpp"

namespace cubin::tool {

void print_error(std::string_view message);
void print_warning(std::string_view message);

/// Writes the rules, and warns if Make would misread them.
void write_depfile(const std::string& rules, OutputFile& out);

}  // namespace cubin::tool
