// Writes a launch's recorded arguments as a spec has them.
#pragma once

#include "capture/draft.hpp"
#include "json/write.hpp"

namespace cubin::capture {

/// A buffer as the spec declares it.
struct Declared {
  std::string name;
  numeric::ElementType type{};
};

/// `declared` has an entry for each of the draft's buffers.
JsonText write_arguments(const Draft& draft, std::size_t step, std::span<const Declared> declared);

/// A number, or a list of several, with exactly these bits. Empty if JSON has no such numbers.
std::optional<JsonText> write_numbers(numeric::ElementType type, ByteView bytes);

}  // namespace cubin::capture
