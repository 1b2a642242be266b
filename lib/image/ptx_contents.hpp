#pragma once

#include "image/contents.hpp"
#include "ptx/syntax.hpp"

namespace cubin::image {

Contents contents_of(const ptx::Module& module);

}  // namespace cubin::image
