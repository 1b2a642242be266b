#pragma once

#include "device/transfer.hpp"
#include "device_data/kernels.hpp"

namespace cubin::check {

/// A module that several executions use in turn. Those of its variables that are buffers start afresh in each, and the
/// others keep their values.
struct KeptModule {
  std::shared_ptr<plan::LoadedModule> module;
  std::map<device::Address, Bytes> values_at_load{};  ///< Of the buffers that have no init.
};
using KeptModules = std::map<const plan::Code*, KeptModule>;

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
    if (const auto kept = kept_.find(code.get()); kept != kept_.end()) {
      for (const auto& [address, value] : kept->second.values_at_load) device_->upload(address, value);
      return kept->second.module;
    }
    if (const auto found = cached_.find(code.get()); found != cached_.end()) return found->second;
    const bool is_reusable = !code->has_variables && device_->properties().can_reuse_modules;
    if (is_reusable && cached_.size() >= kMostCached) cached_.clear();
    auto module = std::make_shared<plan::LoadedModule>(code, *device_);
    return is_reusable ? cached_[code.get()] = module : module;
  }

  KeptModules load_to_keep(const plan::Plan& plan) {
    KeptModules modules;
    for (const auto& code : plan.code) modules.emplace(code.get(), KeptModule{load(code)});
    for (const plan::Buffer& buffer : plan.buffers) {
      if (!buffer.variable || buffer.init) continue;
      KeptModule& kept = modules.at(plan.code[buffer.variable->code].get());
      const device::Address address = kept.module->address_of(buffer.variable->name);
      kept.values_at_load[address] = device::download(*device_, address, buffer.layout.size_in_bytes());
    }
    return modules;
  }

  /// During `work`, load() returns these modules in place of new ones.
  void with_kept(KeptModules modules, const std::function<void()>& work) {
    kept_ = std::move(modules);
    try {
      work();
    } catch (...) {
      kept_.clear();
      throw;
    }
    kept_.clear();
  }

 private:
  std::unique_ptr<device::Device> device_;
  device_data::KernelCache data_kernels_;
  std::map<const plan::Code*, std::shared_ptr<plan::LoadedModule>> cached_;
  KeptModules kept_;
};

}  // namespace cubin::check
