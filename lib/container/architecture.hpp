#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cubin::container {

/// An NVIDIA compute capability, such as sm_90a, or an AMD target, such as gfx90a.
struct Architecture {
  enum class Suffix : std::uint8_t {
    none,
    family,    ///< `f`: uses features that later members of the family keep.
    specific,  ///< `a`: uses features of this one architecture.
  };

  unsigned sm = 0;  ///< 10 * major + minor. 0 for AMD's.
  Suffix suffix = Suffix::none;
  std::string gfx{};  ///< Empty for NVIDIA's.

  /// Accepts "sm_90a", "compute_90a" and "90a".
  static std::optional<Architecture> parse(std::string_view text);

  /// Accepts "gfx90a", "gfx90a:xnack-" and "gfx11-generic".
  static std::optional<Architecture> parse_amd(std::string_view text);

  [[nodiscard]] bool is_amd() const { return !gfx.empty(); }

  [[nodiscard]] std::string text() const;

  /// Whether a cubin for this architecture runs on a GPU of `device_sm`.
  [[nodiscard]] bool machine_code_runs_on(unsigned device_sm) const;

  /// Whether the driver can compile PTX with this target for a GPU of `device_sm`.
  [[nodiscard]] bool ptx_runs_on(unsigned device_sm) const;

  friend bool operator==(const Architecture&, const Architecture&) = default;
};

/// An AMD target is a processor and the features that are on or off, as in gfx90a:xnack-. Only its form is checked,
/// because new processors appear all the time.
bool is_amd_target(std::string_view text);

/// "gfx90a" for "gfx90a:xnack-".
std::string_view amd_processor(std::string_view target);

/// Whether code built for `target` runs on `gpu`. A feature that either leaves out may be on or off.
bool amd_code_runs_on(std::string_view target, std::string_view gpu);

}  // namespace cubin::container
