#include "cubin/launcher.hpp"
#include "launcher/library.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin {

using detail::driver;

detail::Library::Library(ByteView image) {
  if (image.empty()) refuse("cannot load the module: it is empty");
  Bytes terminated(image.size() + 1);  // The driver takes no length, and reads PTX up to a NUL.
  std::copy(image.begin(), image.end(), terminated.begin());

  option_values_ = {log_.data(), reinterpret_cast<void*>(log_.size() - 1)};  // NOLINT(performance-no-int-to-ptr)
  const CUresult result =
      driver().cuLibraryLoadData(&handle_, terminated.data(), options_.data(), option_values_.data(),
                                 static_cast<unsigned>(options_.size()), nullptr, nullptr, 0);
  if (result != CUDA_SUCCESS) fail(result, "cannot load the module");
}

// This fails only after a fault or while the process exits, and then there is nothing left to unload.
detail::Library::~Library() { driver().cuLibraryUnload(handle_); }

void detail::Library::fail(CUresult result, std::string_view failed_action) const {
  throw_cuda_error(result, failed_action, trimmed(log_.data()));
}

Module::Module(const void* image, std::size_t size)
    : library_(std::make_shared<detail::Library>(ByteView(static_cast<const std::uint8_t*>(image), size))) {}

Kernel Module::kernel(const std::string& symbol) const {
  if (!library_) refuse("cannot find kernel {}: the module was moved from", symbol);
  auto state = std::make_shared<detail::KernelState>();
  state->library = library_;
  state->name = symbol;
  const CUresult result = driver().cuLibraryGetKernel(&state->handle, library_->handle(), symbol.c_str());
  if (result != CUDA_SUCCESS) library_->fail(result, formatted("cannot find kernel {}", symbol));
  return Kernel(std::move(state));
}

Global Module::global(const std::string& symbol) const {
  if (!library_) refuse("cannot find variable {}: the module was moved from", symbol);
  detail::ensure_context();
  CUdeviceptr address = 0;
  std::size_t size = 0;
  const CUresult result = driver().cuLibraryGetGlobal(&address, &size, library_->handle(), symbol.c_str());
  if (result != CUDA_SUCCESS) library_->fail(result, formatted("cannot find variable {}", symbol));
  return {address, size};
}

CUlib_st* Module::handle() const noexcept { return library_ ? library_->handle() : nullptr; }

}  // namespace cubin
