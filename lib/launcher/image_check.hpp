// What the launcher reads from GPU code itself, before the driver loads it.
#pragma once

#include <unordered_map>

#include "container/stored_image.hpp"
#include "cubin/launcher.hpp"

namespace cubin::detail {

/// Lists the images in the bytes. The driver takes no length and would read past the end of truncated code, so that is
/// refused here. Empty for a format that only the driver knows.
std::vector<container::Image> check_image(ByteView bytes);

inline bool is_same(const Dim3& a, const Dim3& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/// Facts about a kernel that the driver reports only by failing a call, if at all. compute-sanitizer would report such
/// a call in every program, so they are read from the images.
struct KernelHints {
  std::optional<std::size_t> parameter_count;  ///< The largest among the images.
  std::optional<Dim3> required_block;          ///< Set if all images agree.
};

/// By symbol. Compressed and unreadable images give no hints.
std::unordered_map<std::string, KernelHints> read_hints(std::span<const container::Image> images);

}  // namespace cubin::detail
