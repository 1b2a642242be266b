// Runs the program whose launches are recorded.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace cubin::capture {

using Variables = std::map<std::string, std::string>;

/// The variables that make frameworks allocate each array by itself, but for those that the user has set.
Variables allocator_variables();

/// Runs the program at `path` with this process's streams, and with more variables in its environment. Returns its exit
/// status as a shell gives it.
///
/// A signal to stop goes to the program, and this process lives on to keep what was recorded. A second one kills the
/// program, as does the end of this process.
int run_program(const std::string& path, std::vector<std::string> words, const Variables& variables);

}  // namespace cubin::capture
