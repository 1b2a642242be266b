#pragma once

#include "spec/spec.hpp"
#include "support/input_file.hpp"

namespace cubin::spec {

/// Reports the errors that do not depend on the case: bad syntax, unknown keys, wrong types and clashing names.
Spec read_spec(const InputFile& file);

enum class FileContents : std::uint8_t { spec, other_json, not_json };

/// JSON counts as a spec if it has a module, buffers or launches.
FileContents classify(const InputFile& file);

}  // namespace cubin::spec
