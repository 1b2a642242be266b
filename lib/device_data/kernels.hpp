// Compiles, loads and launches the generated kernels that fill and check buffers.
#pragma once

#include <future>
#include <map>

#include "device_data/jobs.hpp"
#include "plan/loaded_module.hpp"

namespace cubin::device_data {

/// The text of each header that generated code may include, by name.
std::map<std::string, std::string> kernel_headers();

/// Source code for a kernel whose parameter is `job`.
std::string kernel_source(std::string_view name, std::string_view job_type, std::string_view body);

/// One module. It keeps no state between launches, so any number of cases may share it.
class Kernels {
 public:
  /// `definitions` is source code that may use passes.cuh, and a ConstantTable with `constant_count` slots.
  /// It is compiled in the background, so that a case's modules are compiled side by side.
  Kernels(const std::string& definitions, std::size_t constant_count, device::Device& device);

  /// Waits for the compiler, and throws its error.
  plan::LoadedModule& load();

  [[nodiscard]] device::Device& device() const { return device_; }

  /// Uploads the constant table and clears the status. Call it before launching.
  void start(std::span<const Word> constants = {});

  template <typename Job>
  void launch(const std::string& name, const LaunchConfig& config, Job job) {
    void* argument = &job;
    load().kernel(name).launch(config, {&argument, 1});
  }

  /// A grid with one thread for each of `tasks`, but no larger than is needed to fill the device.
  [[nodiscard]] LaunchConfig config_for(std::uint64_t tasks) const;

  /// Waits for the launches, and downloads what they found.
  KernelStatus finish();

 private:
  device::Device& device_;
  std::shared_future<std::shared_ptr<const plan::Code>> code_;
  std::optional<plan::LoadedModule> module_;
  device::Address constants_ = 0;
  device::Address status_ = 0;
};

/// Compiles and loads each distinct source once, however many cases need it. It must not outlive the device.
class KernelCache {
 public:
  explicit KernelCache(device::Device& device) : device_(device) {}

  [[nodiscard]] device::Device& device() const { return device_; }
  std::shared_ptr<Kernels> get(const std::string& definitions, std::size_t constant_count = 1);

 private:
  device::Device& device_;
  std::map<std::pair<std::string, std::size_t>, std::shared_ptr<Kernels>> loaded_;
};

}  // namespace cubin::device_data
