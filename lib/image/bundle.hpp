// Clang's offload bundle, which is to AMD code objects what a fatbin is to cubins.
#pragma once

#include "container/formats.hpp"
#include "image/compression.hpp"

namespace cubin::image {

using container::is_bundle;
using container::kBundleMagic;
using container::kCompressedBundleMagic;

/// Visits the code objects of the bundle at the start of `bytes`, and returns its length. A compressed bundle is
/// decompressed to list them, but the images still point at the compressed bytes in the file.
std::uint64_t visit_bundle(ByteView bytes, ExpansionBudget& budget, const container::ImageVisitor& visit);

}  // namespace cubin::image
