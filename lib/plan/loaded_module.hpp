#pragma once

#include <map>

#include "plan/plan.hpp"

namespace cubin::plan {

/// An image that is loaded on a device, with a cache of its kernels. It must not outlive the device.
class LoadedModule {
 public:
  LoadedModule(std::shared_ptr<const Code> code, device::Device& device);

  device::Kernel& kernel(const std::string& symbol);
  device::Address address_of(const std::string& variable) { return module_->address_of(variable); }

 private:
  std::shared_ptr<const Code> code_;
  std::unique_ptr<device::Module> module_;
  std::map<std::string, std::unique_ptr<device::Kernel>> kernels_;
};

}  // namespace cubin::plan
