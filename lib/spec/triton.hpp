#pragma once

#include <array>
#include <optional>

#include "support/input_file.hpp"

namespace cubin::spec {

/// What Triton's metadata says about launching its kernel.
struct TritonLaunch {
  /// Memory that Triton passes in a hidden argument.
  struct Scratch {
    std::string name;
    std::uint64_t bytes_per_block = 0;  ///< With 0, the argument is null.
    std::uint64_t alignment = 1;
  };

  /// The layout that the kernel expects of a tensor descriptor, for copies by the tensor memory accelerator (TMA).
  struct Descriptor {
    std::vector<std::uint64_t> box;
    std::uint64_t swizzle_bytes = 0;
    std::uint64_t element_bytes = 0;
    bool has_padded_fp4 = false;
  };

  std::string path;
  std::string kernel;
  std::uint64_t block_threads = 0;
  std::uint64_t shared_bytes = 0;
  std::array<std::uint64_t, 3> cluster{1, 1, 1};
  bool cooperative = false;
  bool dependent = false;
  std::vector<Scratch> scratch{};         ///< These follow the kernel's own arguments. Triton 3.6 has two.
  std::vector<Descriptor> descriptors{};  ///< Empty if the GPU has no TMA.
  std::vector<bool> is_passed{};          ///< For source: false for each argument that Triton made a constant.
};

TritonLaunch read_triton_metadata(const InputFile& file);

inline bool is_triton_source(std::string_view path) { return path.ends_with(".py"); }

/// Triton writes k.json beside k.cubin and k.ptx. Returns that file's path, if it exists and is valid.
std::optional<std::string> triton_metadata_beside(const std::string& image_path);

}  // namespace cubin::spec
