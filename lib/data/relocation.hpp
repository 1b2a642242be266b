// Data that holds pointers, such as a linked list that was saved from another process.
#pragma once

#include <span>
#include <vector>

#include "support/input_file.hpp"

namespace cubin::expr {
struct BufferView;
}  // namespace cubin::expr

namespace cubin::data {

/// A file whose pointers are to follow the buffers that they point into.
struct RelocatedFile {
  struct Target {
    std::uint64_t old_address = 0;
    std::size_t buffer = 0;
  };

  InputFile file;
  std::vector<Target> targets;  ///< In order of address. Their buffers did not overlap.
};

/// The file's bytes, with each aligned 64-bit word that points into a target, or just past its end, moved along.
Bytes relocate(const RelocatedFile& source, std::span<const expr::BufferView> buffers);

}  // namespace cubin::data
