// The kernels that make a plan's data and check its buffers, and which of them does what.
#pragma once

#include "device_data/kernels.hpp"

namespace cubin::device_data {

/// A kernel that takes a MakeJob.
struct Maker {
  std::string kernel;
  unsigned element_size = 1;
  unsigned neighbours = kNeighbours;
  unsigned spread_reductions = 0;  ///< With any, it does one element at a time.
  bool has_loop = false;           ///< So its elements are worth keeping.
};

struct Program {
  /// A source without a maker comes from the host: a file, or a list that reads no buffer.
  struct Buffer {
    std::optional<Maker> initial;  ///< Its init, or its poison.
    std::optional<Maker> expected;
    std::optional<Maker> selected;
    std::string scan;      ///< The kernel that finds its signs.
    bool is_read = false;  ///< An expression reads its initial contents.
  };

  std::shared_ptr<Kernels> kernels;
  std::vector<Word> words;
  std::vector<Buffer> buffers;
  std::vector<Maker> assertions;
};

/// The kernels that take a CheckJob and add to its surveys. Only a case with a problem needs them.
std::shared_ptr<Kernels> survey_kernels(KernelCache& cache);

/// Empty where the host is to do the work: it would be quicker, the plan needs it, or there is no compiler.
/// CUBIN_TOOL_DATA overrides the choice by cost.
std::optional<Program> make_program(const plan::Plan& plan, KernelCache& cache);

}  // namespace cubin::device_data
