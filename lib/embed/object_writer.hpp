#pragma once

#include "embed/blob.hpp"
#include "embed/placement.hpp"
#include "embed/target.hpp"
#include "support/output_file.hpp"

namespace cubin::embed {

/// Writes a relocatable ELF object that defines the blobs' symbols.
void write_object(std::span<const Blob> blobs, const Placement& placement, const Target& target, OutputFile& out);

/// Writes `host`, an object that refers to each blob, with the blobs added and their symbols local to it. A blob
/// that was merged before is replaced.
void write_merged(std::span<const Blob> blobs, const Placement& placement, const InputFile& host,
                  const std::optional<Target>& target, OutputFile& out);

/// Advice on how to link data that is too large for 32-bit offsets. Empty if it is not.
std::optional<std::string> advice_on_size(std::span<const Blob> blobs);

}  // namespace cubin::embed
