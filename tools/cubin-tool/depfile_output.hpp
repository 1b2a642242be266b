#pragma once

#include "messages.hpp"
#include "support/output_file.hpp"

namespace cubin::tool {

/// Warns if not every build tool will understand the rules.
inline void write_depfile(const std::string& rules, OutputFile& out) {
  if (rules.find('=') != std::string::npos)
    print_warning(
        "a path in the depfile has `=`; Ninja reads that, but Make takes it for an assignment, and misses changes");
  out.write(rules);
}

}  // namespace cubin::tool
