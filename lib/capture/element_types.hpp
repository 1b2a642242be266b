// The types of a draft's buffers.
#pragma once

#include "capture/draft.hpp"

namespace cubin::capture {

/// The signature's or, without one, a guess from the contents. It suits the buffer's size, fills and copies.
numeric::ElementType element_type_of(const Draft& draft, std::size_t index);

/// The median magnitude of the floats that the buffer ends with, without zeros and what the launch left unchanged.
double typical_magnitude(const Buffer& buffer, numeric::ElementType type);

}  // namespace cubin::capture
