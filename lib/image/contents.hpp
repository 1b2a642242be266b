// The kernels and variables of an image, whatever its format.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numeric/element_type.hpp"

namespace cubin::image {

/// The kind of value that a parameter takes, as far as the image records it.
enum class ParameterKind : std::uint8_t { unknown, integer, floating, pointer, integer_or_pointer, not_pointer };

struct Parameter {
  std::uint64_t offset = 0;  ///< In the parameter block.
  std::uint64_t size = 0;
  ParameterKind kind = ParameterKind::unknown;
  std::optional<numeric::ElementType> float_type{};  ///< Tells f16 from bf16, for example.
  std::string declared_type{};                       ///< In C++ or PTX, for messages. Empty if unknown.

  [[nodiscard]] bool has_cpp_type() const { return !declared_type.empty() && !declared_type.starts_with('.'); }
  [[nodiscard]] bool may_be_any_value() const {
    return kind == ParameterKind::unknown || kind == ParameterKind::not_pointer;
  }
};

using Extent = std::array<std::uint32_t, 3>;

inline std::uint64_t volume_of(const Extent& extent) { return std::uint64_t{extent[0]} * extent[1] * extent[2]; }

/// How a kernel must be launched.
struct LaunchConstraints {
  std::optional<Extent> max_block;  ///< Only the product is the limit.
  std::optional<Extent> required_block;
  std::optional<Extent> required_cluster;
  std::optional<std::uint32_t> max_cluster_blocks;
  bool needs_cluster = false;         ///< Of any size.
  bool grid_counts_clusters = false;  ///< The driver takes this kernel's grid in clusters (`__block_size__`).
  bool fits_any_block = false;        ///< Registers never limit a block that is within `max_block`.
};

/// How a kernel's own body reads textures. Known only for PTX.
struct TextureReads {
  bool fetches_1d = false;  ///< By index, as tex1Dfetch does.
  bool samples_1d = false;  ///< By coordinate, as tex1D does.
  bool has_others = false;
};

struct Kernel {
  std::string symbol;
  std::vector<Parameter> parameters;
  LaunchConstraints constraints;
  std::uint64_t static_shared = 0;         ///< As the driver reports it; for PTX, before any is optimised away.
  std::optional<std::uint32_t> registers;  ///< Machine code only.
  std::optional<std::uint32_t> stack;      ///< With callees. Machine code only, and not with recursion.
  TextureReads texture_reads{};

  std::uint32_t frame = 0;  ///< The part of the stack that is known even when `stack` is not.
  /// Instructions that spill or refill a register; on AMD, the spilled registers. Only if the compiler records them.
  std::optional<std::uint32_t> spills{};
  std::uint64_t code_offset = 0;  ///< Of its machine code or its PTX body, in the decompressed image.
  std::uint64_t code_size = 0;
};

struct Global {
  enum class Space : std::uint8_t { global, constant };

  std::string symbol;
  Space space = Space::global;
  std::uint64_t size = 0;
  bool needs_host_program = false;  ///< A __managed__ variable on AMD, which only its own host program allocates.
};

inline std::string_view name_of(Global::Space space) { return space == Global::Space::global ? "global" : "constant"; }

struct Contents {
  std::vector<Kernel> kernels;
  std::vector<Global> globals;
  std::uint64_t constant_bytes = 0;  ///< Of its constant variables, with padding. Known only for PTX.
  std::uint64_t code_bytes = 0;      ///< Of all its functions, kernels or not.
  std::uint64_t debug_bytes = 0;     ///< Of its debug and line information. Known only for machine code.
};

}  // namespace cubin::image
