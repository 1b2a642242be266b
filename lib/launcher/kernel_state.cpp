// A plain launch goes straight to CUDA. The first one, and one that has shared memory or attributes, first makes its
// stream's GPU current and prepares the kernel for it. Nothing is learned by letting a launch fail, since that would
// end a graph's capture.
#include "launcher/kernel_state.hpp"

#include "launcher/context.hpp"
#include "launcher/kernel_names.hpp"
#include "launcher/library.hpp"
#include "support/format.hpp"

namespace cubin::detail {

KernelState::KernelState(const Library& library, std::string symbol, CUkernel handle, const KernelHints& hints)
    : library_(library), backend_(library.backend()), symbol_(std::move(symbol)), handle_(handle), hints_(hints) {}

void KernelState::check(CUresult result, std::string_view verb) const {
  if (result != CUDA_SUCCESS) library_.fail(result, formatted("cannot {} kernel {}", verb, readable_name(symbol_)));
}

CUfunction KernelState::load() const {
  CUfunction function = nullptr;
  check(driver().cuKernelGetFunction(&function, handle_), "load");
  return function;
}

/// Without a hint, the driver tells the number of parameters by refusing the index after the last.
const KernelState::Sizes& KernelState::query_parameters(CUstream stream) {
  const std::scoped_lock lock(lock_);
  if (knows_parameters_ || driver().cuKernelGetParamInfo == nullptr) return parameter_sizes_;
  const StreamScope scope(stream);
  std::vector<std::size_t> sizes;
  while (sizes.size() != hints_.parameter_count) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult result = driver().cuKernelGetParamInfo(handle_, sizes.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) break;
    check(result, "query");
    sizes.push_back(size);
  }
  parameter_sizes_ = std::move(sizes);
  knows_parameters_.store(true, std::memory_order_release);
  return parameter_sizes_;
}

KernelOnDevice& KernelState::on(CUdevice device) {
  const std::scoped_lock lock(lock_);
  for (KernelOnDevice& known : devices_) {
    if (known.device().ordinal == device) return known;
  }
  static_cast<void>(load());
  return devices_.emplace_front(*this, device);
}

void KernelState::launch(const LaunchConfig& config, void** arguments) {
  if (config.shared_bytes != 0 || needs_extended_launch(config) || !launches_plainly_.load(std::memory_order_relaxed)) {
    return launch_with_care(config, arguments);
  }
  const CUresult result = backend_.launch(handle_, config, arguments);
  if (result == CUDA_SUCCESS) return;
  // The thread has no context yet, or the runtime was given another GPU's stream. Neither reached the stream.
  if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_INVALID_HANDLE)
    return launch_with_care(config, arguments);
  std::optional<StreamScope> scope;
  std::string details;
  try {
    details = on(scope.emplace(config.stream).device()).explain_refusal(config);
  } catch (const Error&) {
    // After a fault every call fails, and the first failure is the one to report.
  }
  fail_launch(result, config, details);
}

void KernelState::launch_with_care(const LaunchConfig& config, void** arguments) {
  const StreamScope scope(config.stream);
  KernelOnDevice& kernel = on(scope.device());
  if (const std::optional<Refusal> refusal = kernel.prepare(config))
    fail_launch(refusal->result, config, refusal->reason);
  if (const CUresult result = backend_.launch(handle_, config, arguments); result != CUDA_SUCCESS) {
    fail_launch(result, config, kernel.explain_refusal(config));
  }
  if (!kernel.attributes().required_cluster) launches_plainly_.store(true, std::memory_order_relaxed);
}

void KernelState::fail_launch(CUresult result, const LaunchConfig& config, std::string_view details) const {
  library_.fail(result,
                formatted("cannot launch {} with grid {} and block {}", readable_name(symbol_), text_of(config.grid),
                          text_of(config.block)),
                details);
}

}  // namespace cubin::detail
