// The PTX inside a cubin has blank lines where its `.loc` directives were. But the cubin has two tables of lines, from
// machine code to PTX and from machine code to source, and together they give the directives back.
#pragma once

#include "image/image.hpp"

namespace cubin::image {

/// Every line keeps its number. If the tables are missing or damaged, the text is returned as it is.
std::string with_source_lines(std::string_view ptx, const Image& cubin);

}  // namespace cubin::image
