// Kernels that fill a plan's buffers, and check them afterwards.
//
// They can only clear a trial. Anything else (a wrong element, a warning, an error in an expression) is a doubt, and
// the host then judges the same results, so each verdict and each message exists once.
#pragma once

#include "plan/plan.hpp"

namespace cubin::offload {

/// The text of the headers that generated code builds on.
extern const char* const kPrelude;

struct Program {
  struct Buffer {
    bool needs_copy = false;  ///< The launches may change it, and an expression reads what it held before.
    bool has_check = false;
    bool shares_expected = false;  ///< Its expect has a loop, which the host is spared when it explains a failure.
    unsigned run = 1;              ///< How many neighbours a thread takes at a time.
  };

  plan::Code
      code;  ///< With `words`, `signs`, `start_time`, and kernels `fill<N>`, `check<N>` and `expected<N>` for buffer N.
  std::vector<std::uint64_t> words;
  std::vector<Buffer> buffers;
};

/// Empty where the host is to do the work: it would be quicker, the plan needs it, or there is no compiler.
/// CUBIN_TOOL_DATA overrides the choice by cost.
std::optional<Program> make_program(const plan::Plan& plan, const device::Properties& device);

}  // namespace cubin::offload
