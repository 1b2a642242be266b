#include "plan/loaded_module.hpp"

namespace cubin::plan {

LoadedModule::LoadedModule(std::shared_ptr<const Code> code, device::Device& device)
    : code_(std::move(code)), module_(in_context(code_->file.path(), [&] { return device.load(code_->image); })) {}

device::Kernel& LoadedModule::kernel(const std::string& symbol) {
  std::unique_ptr<device::Kernel>& kernel = kernels_[symbol];
  if (!kernel) kernel = in_context(code_->file.path(), [&] { return module_->kernel(symbol); });
  return *kernel;
}

}  // namespace cubin::plan
