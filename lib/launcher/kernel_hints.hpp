// What an image says of its kernels and the driver does not, or only by failing a call, which compute-sanitizer would
// report in every program.
#pragma once

#include <unordered_map>

#include "container/stored_image.hpp"
#include "cubin/launcher.hpp"

namespace cubin::detail {

inline bool is_same(const Dim3& a, const Dim3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

struct KernelHints {
  std::optional<std::size_t> parameter_count;  ///< The most that any image gives it.
  std::optional<Dim3> required_block;          ///< If all images agree.
};

/// By symbol. Images that are compressed, or cannot be read, give none.
std::unordered_map<std::string, KernelHints> read_hints(std::span<const container::Image> images);

}  // namespace cubin::detail
