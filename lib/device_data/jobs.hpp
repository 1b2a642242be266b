// What the host and the data kernels pass to each other. Addresses are the device's, and 0 is none.
#pragma once

#include "data/survey.hpp"
#include "numeric/poison.hpp"
#include "numeric/summation.hpp"

namespace cubin::device_data {

using Word = std::uint64_t;
inline constexpr Word kNone = ~Word{0};

/// How many neighbouring elements a thread takes in one access, unless it runs a loop for each.
inline constexpr unsigned kNeighbours = 4;

/// Why an expression has no value: it read this element, which nothing wrote. Without a buffer, the device is in doubt.
struct Stop {
  Word buffer = kNone;
  Word index = 0;
};

/// All that comes back from a launch, other than surveys.
struct Findings {
  Word first_stop = kNone;  ///< The first element, or one of the neighbours before it, that has no value.
  Stop stop;                ///< Only a launch of a single thread tells.
  Word last_run = kNone;    ///< The runs of a spread reduction that come after this one do not matter.
  Word start_time = 0;      ///< When a loop first read the clock. Blocks that start late do not get the allowance anew.
  unsigned signs = 0;
};

/// Computes elements `first` to `first + count` of a source.
struct MakeJob {
  Word first = 0;
  Word count = 0;
  Word destination = 0;  ///< Of element `first`. Without one, the job only looks for stops.
  Word selected = 0;     ///< Flags for the whole buffer.
  Word nanoseconds = 0;

  // For an element whose reductions are spread over the device: there is a launch for each, and then a last one.
  Word stage = 0;
  Word partials = 0;
};

/// The room for what one run of a spread reduction comes to.
inline constexpr Word kPartialBytes = 48;

/// Judges elements `first` to `first + count` of a buffer.
struct CheckJob {
  Word first = 0;
  Word count = 0;
  data::Rule rule;
  numeric::Poison poison;  ///< What it held, if the rule has no initial values.
  bool has_expected_values = false;

  // Of element `first`.
  Word final = 0;
  Word expected = 0;
  Word initial = 0;

  // Flags for the whole buffer.
  Word selected = 0;
  Word unwritten = 0;  ///< Where these are set, or everywhere, an element that holds its poison is unwritten.

  data::Axes axes;
  Word surveys = 0;  ///< One for each block.
};

/// Clears the flags of the elements that do not hold their poison.
struct MarkJob {
  Word count = 0;
  numeric::Poison poison;
  Word final = 0;
  Word flags = 0;
  bool starts_set = false;  ///< Whatever the flags hold.
};

}  // namespace cubin::device_data
