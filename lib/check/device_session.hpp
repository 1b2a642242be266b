#pragma once

#include "device_data/kernels.hpp"

namespace cubin::check {

/// An open device, with the modules and data kernels that stay loaded on it from one case to the next.
class DeviceSession {
 public:
  explicit DeviceSession(std::unique_ptr<device::Device> device)
      : device_(std::move(device)), data_kernels_(*device_) {}

  [[nodiscard]] device::Device& device() const { return *device_; }
  [[nodiscard]] device_data::KernelCache& data_kernels() { return data_kernels_; }

  /// Returns the module in its initial state. One that has variables is loaded again, so that cases share no state.
  std::shared_ptr<plan::LoadedModule> load(const std::shared_ptr<const plan::Code>& code) {
    constexpr std::size_t kMostCached = 32;
    if (const auto found = cached_.find(code.get()); found != cached_.end()) return found->second;
    const bool is_reusable = !code->has_variables && device_->properties().can_reuse_modules;
    if (is_reusable && cached_.size() >= kMostCached) cached_.clear();
    auto module = std::make_shared<plan::LoadedModule>(code, *device_);
    return is_reusable ? cached_[code.get()] = module : module;
  }

 private:
  std::unique_ptr<device::Device> device_;
  device_data::KernelCache data_kernels_;
  std::map<const plan::Code*, std::shared_ptr<plan::LoadedModule>> cached_;
};

}  // namespace cubin::check
