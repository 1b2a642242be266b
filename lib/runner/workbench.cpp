#include "runner/workbench.hpp"

namespace cubin::runner {

LoadedModule::LoadedModule(std::shared_ptr<const plan::Code> code, device::Device& device)
    : code_(std::move(code)), module_(in_context(code_->file.path(), [&] { return device.load(code_->image); })) {}

device::Kernel& LoadedModule::kernel(const std::string& symbol) {
  std::unique_ptr<device::Kernel>& kernel = kernels_[symbol];
  if (!kernel) kernel = in_context(code_->file.path(), [&] { return module_->kernel(symbol); });
  return *kernel;
}

std::shared_ptr<LoadedModule> Workbench::load(const std::shared_ptr<const plan::Code>& code) {
  // On the CPU device, loading also starts the order of threads afresh.
  if (code->has_variables || device_->properties().kind == "cpu") return std::make_shared<LoadedModule>(code, *device_);
  if (const auto found = kept_.find(code.get()); found != kept_.end()) return found->second;
  constexpr std::size_t kMostKept = 32;
  if (kept_.size() >= kMostKept) kept_.clear();
  return kept_.emplace(code.get(), std::make_shared<LoadedModule>(code, *device_)).first->second;
}

}  // namespace cubin::runner
