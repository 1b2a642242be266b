// Blobs as C. It all compiles as C99 and C++11 with gcc and clang, and under nvcc. Headers are also for MSVC.
#pragma once

#include "embed/blob.hpp"
#include "embed/placement.hpp"
#include "support/output_file.hpp"

namespace cubin::embed {

enum class Style : std::uint8_t {
  string,  ///< String literals.
  bytes,   ///< A list of numbers.
  embed,   ///< C23's #embed, which names the file relative to the output.
};

/// A header that declares the symbols which an object or a source file defines.
void write_declarations(std::span<const Blob> blobs, const Placement& placement, bool is_for_source, OutputFile& out);

/// A header that holds the data, with internal linkage so that several files may include it.
void write_header(std::span<const Blob> blobs, const Placement& placement, Style style, OutputFile& out);

/// A source file that defines the same symbols as an object does.
void write_source(std::span<const Blob> blobs, const Placement& placement, Style style, OutputFile& out);

}  // namespace cubin::embed
