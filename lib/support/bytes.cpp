#include "support/bytes.hpp"

#include "support/error.hpp"

namespace cubin {

ByteView slice(ByteView bytes, std::uint64_t offset, std::uint64_t size, std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    refuse("truncated or damaged: {} needs {} at offset {}, but the data ends at {}", what, counted(size, "byte"),
           offset, bytes.size());
  }
  return bytes.subspan(offset, size);
}

}  // namespace cubin
