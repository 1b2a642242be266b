// A plain launch goes straight to CUDA. The first launch, and any with shared memory or attributes, first makes its
// stream's GPU current and prepares the kernel for it. Limits are never probed by letting a launch fail, since that
// would end a graph capture.
#include "launcher/kernel_state.hpp"

#include "launcher/context.hpp"
#include "launcher/library.hpp"
#include "support/error.hpp"

namespace cubin::detail {

KernelState::KernelState(const Library& library, std::string symbol, CUkernel handle, const KernelHints& hints)
    : library_(library), backend_(library.backend()), symbol_(std::move(symbol)), handle_(handle), hints_(hints) {}

std::string KernelState::readable_name() const { return demangle(symbol_).text(); }

void KernelState::check(CUresult result, std::string_view verb) const {
  if (result != CUDA_SUCCESS) library_.fail(result, formatted("cannot {} kernel {}", verb, readable_name()));
}

CUfunction KernelState::load() const {
  CUfunction function = nullptr;
  check(driver().cuKernelGetFunction(&function, handle_), "load");
  return function;
}

/// Without a hint, the number of parameters is found by asking for each in turn until the driver refuses.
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
  if (config.shared_bytes != 0 || needs_extended_launch(config) || !can_skip_prepare_.load(std::memory_order_relaxed)) {
    return prepare_and_launch(config, arguments);
  }
  const CUresult result = backend_.launch(handle_, config, arguments);
  if (result == CUDA_SUCCESS) return;
  // The thread has no context yet, or the runtime was given another GPU's stream. Neither reached the stream.
  if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_INVALID_HANDLE)
    return prepare_and_launch(config, arguments);
  std::optional<StreamScope> scope;
  std::string details;
  try {
    details = on(scope.emplace(config.stream).device()).explain_refusal(config);
  } catch (const Error&) {
    // After a fault every call fails, and the first failure is the one to report.
  }
  fail_launch(result, config, details);
}

void KernelState::prepare_and_launch(const LaunchConfig& config, void** arguments) {
  const StreamScope scope(config.stream);
  KernelOnDevice& kernel = on(scope.device());
  if (const std::optional<Refusal> refusal = kernel.prepare(config))
    fail_launch(refusal->result, config, refusal->reason);
  if (const CUresult result = backend_.launch(handle_, config, arguments); result != CUDA_SUCCESS) {
    fail_launch(result, config, kernel.explain_refusal(config));
  }
  if (!kernel.attributes().required_cluster) can_skip_prepare_.store(true, std::memory_order_relaxed);
}

void KernelState::fail_launch(CUresult result, const LaunchConfig& config, std::string_view details) const {
  library_.fail(result,
                formatted("cannot launch {} with grid {} and block {}", readable_name(), text_of(config.grid),
                          text_of(config.block)),
                details);
}

}  // namespace cubin::detail

namespace cubin {

void Kernel::launch_unchecked(const LaunchConfig& config, void** arguments) const { state_->launch(config, arguments); }

void Kernel::check_arguments(const std::size_t* sizes, std::size_t count, CUstream_st* stream) const {
  const detail::KernelState::Sizes& wanted = state_->parameter_sizes(stream);
  if (!wanted) return;
  if (count != wanted->size()) {
    refuse("{} takes {}, but got {}", state_->readable_name(), counted(wanted->size(), "argument"), count);
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (sizes[index] == (*wanted)[index]) continue;
    refuse("argument {} of {} has {}, but the kernel takes {}", index + 1, state_->readable_name(),
           counted(sizes[index], "byte"), (*wanted)[index]);
  }
}

void Kernel::preload() const {
  detail::ensure_context();
  static_cast<void>(state_->load());
}

KernelAttributes Kernel::attributes() const { return state_->on(detail::StreamScope(nullptr).device()).attributes(); }

Occupancy Kernel::occupancy(const LaunchConfig& config) const {
  const detail::StreamScope scope(config.stream);
  return state_->on(scope.device()).occupancy(config);
}

unsigned Kernel::best_block_size(unsigned shared_bytes) const {
  constexpr unsigned kWarpSize = 32;
  const KernelAttributes limits = attributes();
  if (limits.required_block) return static_cast<unsigned>(limits.required_block->volume());
  unsigned best_size = 0;
  unsigned best_threads = 0;
  for (unsigned size = limits.max_block_threads; size != 0; size = (size - 1) / kWarpSize * kWarpSize) {
    const unsigned threads = size * occupancy({1, size, shared_bytes}).blocks_per_multiprocessor;
    if (threads <= best_threads) continue;
    best_size = size;
    best_threads = threads;
  }
  if (best_size == 0)
    unsupported("no block of {} fits with {} bytes of shared memory", state_->readable_name(), shared_bytes);
  return best_size;
}

const std::optional<std::vector<std::size_t>>& Kernel::parameter_sizes() const {
  return state_->parameter_sizes(nullptr);
}

const std::string& Kernel::name() const noexcept { return state_->symbol(); }

CUkern_st* Kernel::handle() const noexcept { return state_->handle(); }

}  // namespace cubin
