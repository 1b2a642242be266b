#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cubin::container {

/// An NVIDIA compute capability, such as sm_90a.
struct Architecture {
  enum class Suffix : std::uint8_t {
    none,
    family,    ///< `f`: uses features that later members of the family keep.
    specific,  ///< `a`: uses features of this one architecture.
  };

  unsigned sm = 0;  ///< 10 * major + minor
  Suffix suffix = Suffix::none;

  /// Accepts "sm_90a", "compute_90a" and "90a".
  static std::optional<Architecture> parse(std::string_view text);

  [[nodiscard]] std::string text() const;

  /// Whether a cubin for this architecture runs on a GPU of `device_sm`.
  [[nodiscard]] bool machine_code_runs_on(unsigned device_sm) const;

  /// Whether the driver can compile PTX with this target for a GPU of `device_sm`.
  [[nodiscard]] bool ptx_runs_on(unsigned device_sm) const;

  friend bool operator==(const Architecture&, const Architecture&) = default;
};

}  // namespace cubin::container
