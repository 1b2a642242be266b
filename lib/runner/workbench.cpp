#include "runner/workbench.hpp"

namespace cubin::runner {

std::shared_ptr<plan::LoadedModule> Workbench::load(const std::shared_ptr<const plan::Code>& code) {
  // On the CPU device, loading also starts the order of threads afresh.
  if (code->has_variables || device_->properties().kind == "cpu")
    return std::make_shared<plan::LoadedModule>(code, *device_);
  if (const auto found = kept_.find(code.get()); found != kept_.end()) return found->second;
  constexpr std::size_t kMostKept = 32;
  if (kept_.size() >= kMostKept) kept_.clear();
  return kept_.emplace(code.get(), std::make_shared<plan::LoadedModule>(code, *device_)).first->second;
}

}  // namespace cubin::runner
