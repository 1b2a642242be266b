#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/violation.hpp"

namespace cubin {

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
  vacuous,    ///< A warning that a check could hardly fail.
  skipped,    ///< A skip under --no-skips.
  ambiguous,  ///< A warning that a kernel's name fits several kernels.
  nondeterministic,
  slower,
  baseline,      ///< A warning that a timing could not be compared.
  unset,         ///< A value that was never written decides a result.
  volatile_use,  ///< A warning that volatile stands in for a barrier.
  dependent,     ///< A warning that a dependent launch never waits for the one before it.
  stateful,      ///< A warning that only a module's first run passes.
};

using FindingKinds = std::set<FindingKind>;

/// The names that reports use.
std::string_view name_of(Status status);
std::string_view name_of(FindingKind kind);

/// A problem or a warning.
struct Finding {
  FindingKind kind = FindingKind::invalid;
  std::string message;  ///< A sentence, and perhaps lines of detail.
  std::string buffer{};
  std::uint64_t count = 0;  ///< How many of the buffer's elements it concerns.
};

Finding finding_of(const Violation& violation);

/// Median times with a cold and a hot L2 cache, and their spread as a share of the median.
struct Figures {
  double cold_us = 0;
  double hot_us = 0;
  double noise = 0;
};

/// The kernel name in the timing of a case's whole launch sequence.
inline constexpr const char* kWholeSequence = "(all)";

struct Timing {
  std::string kernel;
  Figures own{};
  std::optional<Figures> other{};  ///< With the module of --against.
  std::optional<Figures> baseline{};
  double flops = 0;  ///< 0 if the spec does not give it, as with `bytes`.
  double bytes = 0;
  double peak_bandwidth = 0;

  /// The rate with a cold cache, since only then does every byte come from memory.
  [[nodiscard]] double per_second(double work) const { return own.cold_us > 0 ? 1e6 * work / own.cold_us : 0; }
  [[nodiscard]] double share_of_peak() const { return peak_bandwidth > 0 ? per_second(bytes) / peak_bandwidth : 0; }
};

/// The outcome of one case.
struct Result {
  std::string name;
  std::string spec;         ///< Its path.
  std::string device;       ///< "cuda:0", or the architecture that it was checked for. Empty if it got to neither.
  std::string device_name;  ///< Empty unless it ran on a device.
  bool filled_on_device = false;
  bool checked_on_device = false;
  Status status = Status::pass;
  std::vector<Finding> problems;
  std::vector<Finding> warnings;
  std::string skip_reason;
  std::string output;  ///< What the kernels printed.
  double seconds = 0;
  std::vector<Timing> timings;
  std::map<std::string, std::string> variables;  ///< The values that it was timed with.
  std::vector<std::string> notes;     ///< What a check left unproven. Unlike warnings, they never fail a case.
  std::optional<std::uint64_t> seed;  ///< The case's, if a problem showed in an order that was drawn from it.

  /// Set if the case has spoiled its process, and must go on in a new one from this step.
  std::optional<std::size_t> resume_at;

  /// Both also set the status.
  void add_problem(Finding problem);
  void add_error(const Error& error);

  /// Removes the problems and warnings of these kinds. The case passes if it failed only because of them.
  void drop(const FindingKinds& kinds);

  [[nodiscard]] bool has_problem(FindingKind kind) const;
};

}  // namespace cubin
