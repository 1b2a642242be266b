#pragma once

#include "embed/blob.hpp"
#include "embed/target.hpp"
#include "support/output_file.hpp"

namespace cubin::embed {

/// Writes a relocatable ELF object that defines NAME, NAME_end and NAME_size for each blob, read-only and hidden.
void write_object(std::span<const Blob> blobs, const Target& target, OutputFile& out);

}  // namespace cubin::embed
