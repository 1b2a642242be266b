#pragma once

#include <span>
#include <string>

#include "support/input_file.hpp"

namespace cubin::embed {

/// Every blob starts on this boundary, and a NUL follows it: the driver reads PTX up to one.
inline constexpr std::uint64_t kAlignment = 16;

/// A file, and the name that programs will know it by.
struct Blob {
  std::string name;
  InputFile file;

  [[nodiscard]] std::string end_name() const { return name + "_end"; }
  [[nodiscard]] std::string size_name() const { return name + "_size"; }
};

/// Opens each `FILE` or `NAME=FILE`. The name defaults to the file's, as an identifier. Refuses a name that C and C++
/// cannot use, and symbols that would collide.
std::vector<Blob> open_blobs(std::span<const std::string> arguments);

}  // namespace cubin::embed
