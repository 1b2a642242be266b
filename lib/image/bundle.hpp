// Clang's offload bundle, which is to AMD code objects what a fatbin is to cubins.
#pragma once

#include "container/bundle_signature.hpp"
#include "image/expansion.hpp"
#include "image/image.hpp"

namespace cubin::image {

using container::is_bundle;
using container::kBundleSignature;
using container::kCompressedBundleSignature;

/// Visits the code objects of the bundle that `bytes` start with, and returns its length. A compressed one is
/// decompressed for that, but its images still view the file.
std::uint64_t visit_bundle(ByteView bytes, ExpansionBudget& budget, const container::ImageVisitor& visit);

/// Of a file that is one bundle, or several in a row as a linker leaves them.
void visit_bundles(ByteView file, const container::ImageVisitor& visit);

}  // namespace cubin::image
