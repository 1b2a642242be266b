#include "cubin/launcher.hpp"
#include "launcher/context.hpp"
#include "launcher/kernel_names.hpp"
#include "launcher/kernel_state.hpp"
#include "support/error.hpp"

namespace cubin {

using detail::StreamScope;

void Kernel::launch_unchecked(const LaunchConfig& config, void** arguments) const { state_->launch(config, arguments); }

void Kernel::check_arguments(const std::size_t* sizes, std::size_t count, CUstream_st* stream) const {
  const detail::KernelState::Sizes& wanted = state_->parameter_sizes(stream);
  if (!wanted) return;
  if (count != wanted->size()) {
    refuse("{} takes {}, but got {}", detail::readable_name(name()), counted(wanted->size(), "argument"), count);
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (sizes[index] == (*wanted)[index]) continue;
    refuse("argument {} of {} has {}, but the kernel takes {}", index + 1, detail::readable_name(name()),
           counted(sizes[index], "byte"), (*wanted)[index]);
  }
}

void Kernel::preload() const {
  detail::ensure_context();
  static_cast<void>(state_->load());
}

KernelAttributes Kernel::attributes() const { return state_->on(StreamScope(nullptr).device()).attributes(); }

Occupancy Kernel::occupancy(const LaunchConfig& config) const {
  const StreamScope scope(config.stream);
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
    unsupported("no block of {} fits with {} bytes of shared memory", detail::readable_name(name()), shared_bytes);
  return best_size;
}

const std::optional<std::vector<std::size_t>>& Kernel::parameter_sizes() const {
  return state_->parameter_sizes(nullptr);
}

const std::string& Kernel::name() const noexcept { return state_->symbol(); }

CUkern_st* Kernel::handle() const noexcept { return state_->handle(); }

}  // namespace cubin
