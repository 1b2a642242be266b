#include "recorder/kernels.hpp"

#include "image/signature.hpp"
#include "recorder/driver.hpp"

namespace cubin::recorder {

CUfunction Kernel::function() const {
  CUfunction function = handle;
  if (is_of_any_context)
    check(driver().cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)), "cannot load the kernel");
  return function;
}

const Kernel& Kernels::identify(CUfunction handle) {
  if (const auto known = by_handle_.find(handle); known != by_handle_.end()) return known->second;
  const char* symbol = nullptr;
  Kernel kernel{handle, driver().cuFuncGetName(&symbol, handle) != CUDA_SUCCESS};
  if (kernel.is_of_any_context)
    check(driver().cuKernelGetName(&symbol, reinterpret_cast<CUkernel>(handle)), "cannot name the kernel");
  kernel.symbol = symbol;
  if (matches(kernel.symbol)) {
    const std::shared_ptr<LoadedImage> image = image_of(kernel);
    kernel.tally = tally_for(kernel.symbol, image ? image->digest() : "");
  }
  return by_handle_[handle] = std::move(kernel);
}

void Kernels::forget_handles() {
  by_handle_.clear();
  images.forget_modules_of_libraries();
}

std::shared_ptr<LoadedImage> Kernels::image_of(const Kernel& kernel) {
  if (request_.only_lists) return nullptr;
  return kernel.is_of_any_context ? images.find(reinterpret_cast<CUkernel>(kernel.handle))
                                  : images.find(kernel.handle, kernel.symbol);
}

Tally Kernels::tally_for(const std::string& name, const std::string& code) {
  return {&launches_[name], &recordings_[{name, code}]};
}

bool Kernels::matches(const std::string& symbol) const {
  const auto fits = [&](const std::string& glob) { return image::matches_kernel_glob(glob, symbol); };
  return request_.kernels.empty() || std::ranges::any_of(request_.kernels, fits);
}

}  // namespace cubin::recorder
