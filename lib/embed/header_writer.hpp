// Headers for blobs. They compile as C99 and C++11, and under nvcc.
#pragma once

#include "embed/blob.hpp"
#include "support/output_file.hpp"

namespace cubin::embed {

/// A header that declares the symbols which write_object defines.
void write_declarations(std::span<const Blob> blobs, OutputFile& out);

/// A header that holds the data, with internal linkage so that several files may include it.
void write_header(std::span<const Blob> blobs, OutputFile& out);

}  // namespace cubin::embed
