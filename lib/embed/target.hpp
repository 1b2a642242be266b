#pragma once

#include <cstdint>
#include <string_view>

namespace cubin::embed {

inline constexpr std::string_view kProcessorNames = "x86_64, aarch64, ppc64le or riscv64";

/// What an object must declare for one host processor. All are 64-bit and little-endian.
struct Target {
  std::uint16_t machine = 0;
  std::uint32_t flags = 0;

  /// The GNU property that marks code as safe for control-flow protection (CET, BTI), and its value; 0 if the
  /// processor has none. Data is trivially safe, but one unmarked object costs the whole program its marking.
  std::uint32_t feature_property = 0;
  std::uint32_t features = 0;
};

Target host_target();

/// From a triple such as aarch64-linux-gnu, or its first part.
Target parse_target(std::string_view triple);

bool is_known_machine(std::uint16_t machine);

}  // namespace cubin::embed
