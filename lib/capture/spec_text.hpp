#pragma once

#include "capture/draft.hpp"

namespace cubin::capture {

/// Gives the path by which the spec names a file of a store. `extension` suits its contents.
using PlaceFile = std::function<std::string(const std::string& path, std::string_view extension)>;

std::string spec_text(const Draft& draft, const std::string& description, const PlaceFile& place_file);

}  // namespace cubin::capture
