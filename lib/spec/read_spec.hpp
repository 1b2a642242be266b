#pragma once

#include "spec/spec.hpp"
#include "support/input_file.hpp"

namespace cubin::spec {

/// Refuses whatever is wrong in every case: syntax, unknown keys, values of the wrong form, clashing names.
Spec read_spec(const InputFile& file);

enum class FileContents : std::uint8_t { spec, other_json, not_json };

/// A spec is told from other JSON by having a module, buffers or launches.
FileContents classify(const InputFile& file);

}  // namespace cubin::spec
