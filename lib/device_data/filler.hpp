// Launches the kernels that compute an array.
#pragma once

#include "device_data/program.hpp"
#include "support/deadline.hpp"

namespace cubin::device_data {

/// Memory for the data kernels. Throws case_data::HostFallback if there is no room.
std::shared_ptr<device::Memory> allocate_scratch(device::Device& device, std::uint64_t size);

class Filler {
 public:
  /// The addresses of tables are written to `constants`.
  Filler(Kernels& kernels, KernelCache& cache, std::vector<Word>& constants)
      : kernels_(kernels), cache_(cache), constants_(constants) {}

  /// Runs the job to its end, and returns its flags. If an element has no value, this throws what the host would for a
  /// read of an unwritten element, and case_data::HostFallback for any other cause.
  unsigned run(const FillKernel& kernel, const FillJob& job, const Deadline& deadline);

 private:
  using Memories = std::vector<std::shared_ptr<device::Memory>>;

  std::optional<Memories> compute_tables(const Tables& tables, const Deadline& deadline);
  bool multiply(const ProductKernel& kernel, device::Address result, const Deadline& deadline);
  unsigned run_kernel(const FillKernel& kernel, FillJob job, const Deadline& deadline);
  KernelStatus launch(const FillKernel& kernel, FillJob job, const LaunchConfig& config, const Deadline& deadline);

  Kernels& kernels_;
  KernelCache& cache_;
  std::vector<Word>& constants_;
};

}  // namespace cubin::device_data
