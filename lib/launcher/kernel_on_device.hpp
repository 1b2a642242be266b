#pragma once

#include <cuda.h>

#include "cubin/launcher.hpp"

namespace cubin::detail {

/// Why a launch is impossible, and CUDA's error code for that.
struct Refusal {
  CUresult result = CUDA_SUCCESS;
  std::string reason;
};

/// "[2, 1, 1]"
std::string text_of(const Dim3& sizes);

/// One kernel's limits on one GPU, and its opt-ins there: the attributes that allow large shared memory and large
/// clusters. A context of that GPU must be current.
class KernelOnDevice {
 public:
  KernelOnDevice(const KernelState& kernel, CUdevice device);

  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] const KernelAttributes& attributes() const { return attributes_; }

  /// Sets the opt-ins that a launch needs. Returns the reason if the launch is impossible.
  std::optional<Refusal> prepare(const LaunchConfig& config);

  Occupancy occupancy(const LaunchConfig& config);

  /// The likely reason why CUDA refused a launch. Empty if none is known.
  [[nodiscard]] std::string explain_refusal(const LaunchConfig& config) const;

 private:
  [[nodiscard]] unsigned attribute(CUfunction_attribute which) const;
  [[nodiscard]] std::optional<Dim3> cluster_of(const LaunchConfig& config) const;
  [[nodiscard]] std::optional<Refusal> missing_feature(const LaunchConfig& config) const;
  [[nodiscard]] std::string explain_shape(const LaunchConfig& config) const;
  void opt_in(const LaunchConfig& config);

  const KernelState& kernel_;
  DeviceInfo device_;
  KernelAttributes attributes_;
  bool has_clusters_;
  bool has_cooperative_launch_;
  std::atomic<unsigned> allowed_shared_bytes_ = 0;
  std::atomic<bool> allows_large_clusters_ = false;
};

}  // namespace cubin::detail
