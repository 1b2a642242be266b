#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cubin/error.hpp"

namespace cubin::runner {

enum class Status : std::uint8_t { pass, fail, invalid, unsupported, skip };

enum class FindingKind : std::uint8_t {
  mismatch,
  unwritten,
  overrun,
  modified,
  assertion,
  fault,
  timeout,
  race,
  deadlock,
  invalid,
  unsupported,
  vacuous,    ///< A warning, unless warnings fail.
  skipped,    ///< Where skips fail.
  ambiguous,  ///< A warning too.
  nondeterministic,
  slower,
  baseline,  ///< A warning that a timing could not be compared.
};

/// As reports spell them.
std::string_view name_of(Status status);
std::string_view name_of(FindingKind kind);

/// A problem or a warning.
struct Finding {
  FindingKind kind = FindingKind::invalid;
  std::string message;  ///< A sentence, and perhaps lines of detail.
  std::string buffer{};
  std::uint64_t count = 0;  ///< Of the buffer's elements.
};

/// Medians, and their spread as a share of them.
struct Figures {
  double cold_us = 0;
  double hot_us = 0;
  double noise = 0;
};

/// What stands for the kernel in the timing of all of a case's launches.
inline constexpr const char* kWholeSequence = "(all)";

struct Timing {
  std::string kernel;
  Figures own{};
  std::optional<Figures> rival{};
  std::optional<Figures> baseline{};
  double flops = 0;  ///< 0 where the spec does not tell.
  double bytes = 0;
  double peak_bandwidth = 0;

  /// With a cold cache, since only then does every byte come from memory.
  [[nodiscard]] double per_second(double work) const { return own.cold_us > 0 ? 1e6 * work / own.cold_us : 0; }
  [[nodiscard]] double share_of_peak() const { return peak_bandwidth > 0 ? per_second(bytes) / peak_bandwidth : 0; }
};

/// What became of one case.
struct Result {
  std::string name;
  std::string spec;         ///< Its path.
  std::string device;       ///< "cuda:0", or the architecture that it was checked for. Empty if it got to neither.
  std::string device_name;  ///< Of a real device.
  bool filled_on_device = false;
  bool checked_on_device = false;
  Status status = Status::pass;
  std::vector<Finding> problems;
  std::vector<Finding> warnings;
  std::string skip_reason;
  std::string output;  ///< What the kernels printed.
  double seconds = 0;
  std::vector<Timing> timings;

  /// Sets the status too.
  void add_problem(Finding problem);
  void add_error(const Error& error);

  [[nodiscard]] bool has_problem(FindingKind kind) const;
};

}  // namespace cubin::runner
