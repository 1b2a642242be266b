#pragma once

#include <forward_list>

#include "launcher/backend.hpp"
#include "launcher/image_check.hpp"
#include "launcher/kernel_on_device.hpp"

namespace cubin::detail {

/// The state that all copies of a Kernel share.
class KernelState {
 public:
  using Sizes = std::optional<std::vector<std::size_t>>;

  KernelState(const Library& library, std::string symbol, CUkernel handle, const KernelHints& hints);

  [[nodiscard]] const std::string& symbol() const { return symbol_; }
  [[nodiscard]] CUkernel handle() const { return handle_; }
  [[nodiscard]] const KernelHints& hints() const { return hints_; }

  /// For messages: "ops::scale<float>(float*, float)".
  [[nodiscard]] std::string readable_name() const;

  /// The first call queries the driver, on the stream's GPU.
  const Sizes& parameter_sizes(CUstream stream) {
    return knows_parameters_.load(std::memory_order_acquire) ? parameter_sizes_ : query_parameters(stream);
  }

  void launch(const LaunchConfig& config, void** arguments);

  /// The state for one GPU. The first call loads the kernel into the current context, which must belong to `device`.
  KernelOnDevice& on(CUdevice device);

  /// Its CUfunction in the current context.
  [[nodiscard]] CUfunction load() const;

  /// On failure, throws a CudaError that reads "cannot `verb` kernel NAME", with the details that Library::fail adds.
  void check(CUresult result, std::string_view verb) const;

 private:
  const Sizes& query_parameters(CUstream stream);
  void prepare_and_launch(const LaunchConfig& config, void** arguments);
  [[noreturn]] void fail_launch(CUresult result, const LaunchConfig& config, std::string_view details) const;

  const Library& library_;
  const Backend& backend_;
  std::string symbol_;
  CUkernel handle_;
  KernelHints hints_;

  std::atomic<bool> can_skip_prepare_ = false;  // It has been launched, and needs no opt-in of its own.
  std::atomic<bool> knows_parameters_ = false;
  std::mutex lock_;
  Sizes parameter_sizes_;
  std::forward_list<KernelOnDevice> devices_;
};

}  // namespace cubin::detail
