#pragma once

#include <cstdint>

namespace cubin::device {

using Address = std::uint64_t;

/// Objects that a device hands out must not outlive it.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

}  // namespace cubin::device
