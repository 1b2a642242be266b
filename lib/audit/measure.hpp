#pragma once

#include "audit/inventory.hpp"
#include "support/input_file.hpp"

namespace cubin::audit {

/// Adds a file with these images to the inventory, under the name `path`. An image that cannot
/// be read adds an error, and its size still counts.
void measure(const InputFile& input, const std::string& path, std::span<const image::Image> images,
             Inventory& inventory);

}  // namespace cubin::audit
