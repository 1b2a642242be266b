// What the tool says on standard error.
#pragma once

#include <string_view>

namespace cubin::tool {

void print_error(std::string_view message);
void print_warning(std::string_view message);

}  // namespace cubin::tool
