#pragma once

#include "plan/plan.hpp"
#include "plan/scope.hpp"
#include "spec/triton.hpp"

namespace cubin::plan {

/// A launch's sizes and options, not yet checked against the device's limits.
struct LaunchRequest {
  using Sizes = std::array<std::uint64_t, 3>;

  Sizes grid{};
  Sizes block{};
  std::optional<Sizes> cluster;  ///< The spec's, or else the one that the kernel was compiled with.
  std::uint64_t shared_bytes = 0;
  bool cooperative = false;
  bool dependent = false;
  std::optional<int> priority;
};

/// Evaluates the launch, and refuses what the kernel forbids on any device. `label` names the kernel.
LaunchRequest request_launch(const spec::Launch& launch, const image::Kernel& kernel, const std::string& label,
                             const std::optional<spec::TritonLaunch>& triton, Scope& scope);

/// Throws `unsupported` for what is beyond the device's limits.
LaunchConfig fit_launch(const LaunchRequest& request, const spec::Launch& launch, const image::Kernel& kernel,
                        const std::string& label, const device::Properties& device);

}  // namespace cubin::plan
