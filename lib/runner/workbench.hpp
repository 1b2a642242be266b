// A device, with what is kept loaded on it from one case to the next.
#pragma once

#include "device_data/kernels.hpp"

namespace cubin::runner {

class Workbench {
 public:
  explicit Workbench(std::unique_ptr<device::Device> device) : device_(std::move(device)), data_kernels_(*device_) {}

  [[nodiscard]] device::Device& device() const { return *device_; }
  [[nodiscard]] device_data::KernelCache& data_kernels() { return data_kernels_; }

  /// The module as it is when first loaded. One that has variables is loaded anew, so that no case sees another's.
  std::shared_ptr<plan::LoadedModule> load(const std::shared_ptr<const plan::Code>& code);

 private:
  std::unique_ptr<device::Device> device_;
  device_data::KernelCache data_kernels_;
  std::map<const plan::Code*, std::shared_ptr<plan::LoadedModule>> kept_;
};

}  // namespace cubin::runner
