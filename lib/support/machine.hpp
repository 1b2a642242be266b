// How much of the machine this process may use, within the limits of its control groups.
#pragma once

#include <cstdint>
#include <string>

namespace cubin {

struct Resources {
  std::uint64_t cores = 1;
  std::uint64_t total_bytes = 0;  ///< Of memory.
  std::uint64_t free_bytes = 0;   ///< The page cache counts as free.
};

/// `root` is the directory that has proc and sys.
Resources available_resources(const std::string& root = "");

}  // namespace cubin
