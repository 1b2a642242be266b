// Generated kernels, compiled and loaded.
#pragma once

#include <map>

#include "device_data/jobs.hpp"
#include "plan/loaded_module.hpp"

namespace cubin::device_data {

/// The text of each header that generated code may include, by name.
std::map<std::string, std::string> kernel_headers();

/// They keep nothing from one launch to the next, so any number of cases and trials may share them.
class Kernels {
 public:
  /// `definitions` may use the prelude, and `word_count` words.
  Kernels(const std::string& definitions, std::size_t word_count, device::Device& device);

  [[nodiscard]] device::Device& device() const { return device_; }

  /// Before launches: sets the words, and clears the findings.
  void start(std::span<const Word> words);

  template <typename Job>
  void launch(const std::string& name, const LaunchConfig& config, Job job) {
    void* argument = &job;
    module_.kernel(name).launch(config, {&argument, 1});
  }

  /// Enough threads for each to have one of `tasks`, or else to fill the device.
  [[nodiscard]] LaunchConfig config_for(std::uint64_t tasks) const;

  /// Waits for the launches.
  Findings finish();

 private:
  device::Device& device_;
  plan::LoadedModule module_;
  device::Address words_;
  device::Address findings_;
};

/// Compiles and loads each text once, however many cases need it. It must not outlive the device.
class KernelCache {
 public:
  explicit KernelCache(device::Device& device) : device_(device) {}

  [[nodiscard]] device::Device& device() const { return device_; }
  std::shared_ptr<Kernels> get(const std::string& definitions, std::size_t word_count);

 private:
  device::Device& device_;
  std::map<std::pair<std::string, std::size_t>, std::shared_ptr<Kernels>> loaded_;
};

}  // namespace cubin::device_data
