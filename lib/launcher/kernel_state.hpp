#pragma once

#include <forward_list>

#include "launcher/backend.hpp"
#include "launcher/kernel_hints.hpp"
#include "launcher/kernel_on_device.hpp"

namespace cubin::detail {

/// What is behind a Kernel, and all its copies.
class KernelState {
 public:
  using Sizes = std::optional<std::vector<std::size_t>>;

  KernelState(const Library& library, std::string symbol, CUkernel handle, const KernelHints& hints);

  [[nodiscard]] const std::string& symbol() const { return symbol_; }
  [[nodiscard]] CUkernel handle() const { return handle_; }

  [[nodiscard]] const KernelHints& hints() const { return hints_; }

  /// The first call asks the stream's GPU.
  const Sizes& parameter_sizes(CUstream stream) {
    return knows_parameters_.load(std::memory_order_acquire) ? parameter_sizes_ : query_parameters(stream);
  }

  void launch(const LaunchConfig& config, void** arguments);

  /// Loads it into the current context, which must be one of `device`, unless the GPU has been met before.
  KernelOnDevice& on(CUdevice device);

  /// Its CUfunction in the current context.
  [[nodiscard]] CUfunction load() const;

  /// Throws a CudaError that reads "cannot `verb` NAME", and has the library's explanation too.
  void check(CUresult result, std::string_view verb) const;

 private:
  const Sizes& query_parameters(CUstream stream);
  void launch_with_care(const LaunchConfig& config, void** arguments);
  [[noreturn]] void fail_launch(CUresult result, const LaunchConfig& config, std::string_view details) const;

  const Library& library_;
  const Backend& backend_;
  std::string symbol_;
  CUkernel handle_;
  KernelHints hints_;

  std::atomic<bool> launches_plainly_ = false;  // It has been launched, and needs no opt-in of its own.
  std::atomic<bool> knows_parameters_ = false;
  std::mutex lock_;
  Sizes parameter_sizes_;
  std::forward_list<KernelOnDevice> devices_;
};

}  // namespace cubin::detail
