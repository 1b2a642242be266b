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

  /// How the TMA is to copy through a tensor descriptor.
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
  std::vector<Scratch> scratch{};         ///< After the kernel's own arguments: two in Triton 3.6, one or none before.
  std::vector<Descriptor> descriptors{};  ///< None where the GPU has no TMA.
  std::vector<bool> is_passed{};          ///< For a kernel from source, whether each argument stayed a parameter.
};

TritonLaunch read_triton_metadata(const InputFile& file);

inline bool is_triton_source(std::string_view path) { return path.ends_with(".py"); }

/// Triton writes k.json beside k.cubin and k.ptx. This is its path, if it is there.
std::optional<std::string> triton_metadata_beside(const std::string& image_path);

}  // namespace cubin::spec
