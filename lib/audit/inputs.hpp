// Finds the files with GPU code among an audit's inputs: files, folders and wheels.
#pragma once

#include "audit/inventory.hpp"
#include "support/input_file.hpp"

namespace cubin::audit {

/// A file that several paths lead to is read once. A file or a wheel's member is left out if its name or its path
/// matches one of the `excluded` globs. What cannot be read becomes one of the inventory's errors.
Inventory read_inputs(std::span<const std::string> paths, std::span<const std::string> excluded);

/// The same for one file or wheel that is open already.
Inventory read_input(const InputFile& input);

}  // namespace cubin::audit
