// Decides how many workers a run has, and which of its cases may not run beside others.
#pragma once

#include "jobs.hpp"

namespace cubin::tool {

/// If there is only one worker, the other fields are not set.
struct Parallelism {
  unsigned workers = 1;
  unsigned cores = 0;
  std::uint64_t bytes_each = 0;  ///< A worker's share of the memory.
};

/// `wanted` is the value of --jobs. Even that is cut down to the cases and the memory that there are.
Parallelism choose_parallelism(std::optional<std::uint64_t> wanted, std::size_t case_count);

/// Whether compiling ahead may pay. It is a guess, from the modules' names.
bool has_source(const std::vector<Job>& jobs);

/// The specs whose cases must run in order: those with a Python reference, which may keep state or write files, and
/// those that read a data file that a reference may write. With --dump, all of them, if any reads a data file.
std::set<const spec::Spec*> specs_that_keep_order(const std::vector<Job>& jobs, bool dumps);

}  // namespace cubin::tool
