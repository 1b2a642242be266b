// Compiles, loads and launches the generated kernels that fill and check buffers.
#pragma once

#include <map>

#include "device_data/jobs.hpp"
#include "plan/loaded_module.hpp"

namespace cubin::device_data {

/// The text of each header that generated code may include, by name.
std::map<std::string, std::string> kernel_headers();

/// One loaded module. It keeps no state between launches, so any number of cases may share it.
class Kernels {
 public:
  /// `definitions` is source code that may use passes.cuh, and a ConstantTable with `constant_count` slots.
  Kernels(const std::string& definitions, std::size_t constant_count, device::Device& device);

  [[nodiscard]] device::Device& device() const { return device_; }

  /// Uploads the constant table and clears the status. Call it before launching.
  void start(std::span<const Word> constants);

  template <typename Job>
  void launch(const std::string& name, const LaunchConfig& config, Job job) {
    void* argument = &job;
    module_.kernel(name).launch(config, {&argument, 1});
  }

  /// A grid with one thread for each of `tasks`, but no larger than is needed to fill the device.
  [[nodiscard]] LaunchConfig config_for(std::uint64_t tasks) const;

  /// Waits for the launches, and downloads what they found.
  KernelStatus finish();

 private:
  device::Device& device_;
  plan::LoadedModule module_;
  device::Address constants_;
  device::Address status_;
};

/// Compiles and loads each distinct source once, however many cases need it. It must not outlive the device.
class KernelCache {
 public:
  explicit KernelCache(device::Device& device) : device_(device) {}

  [[nodiscard]] device::Device& device() const { return device_; }
  std::shared_ptr<Kernels> get(const std::string& definitions, std::size_t constant_count);

 private:
  device::Device& device_;
  std::map<std::pair<std::string, std::size_t>, std::shared_ptr<Kernels>> loaded_;
};

}  // namespace cubin::device_data
