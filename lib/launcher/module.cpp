#include "cubin/launcher.hpp"
#include "launcher/library.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"

namespace cubin {

Module::Module(const void* image, std::size_t size, Api api)
    : Module(std::make_shared<detail::Library>(ByteView(static_cast<const std::uint8_t*>(image), size), "the module",
                                               api)) {}

Module Module::from_file(const std::string& path, Api api) {
  return Module(std::make_shared<detail::Library>(InputFile(path).bytes(), path, api));
}

detail::Library& Module::library() const {
  if (!library_) refuse("the module cannot be used: it was moved from");
  return *library_;
}

// The kernel's state belongs to the library, so the pointer to it shares the ownership of that.
Kernel Module::kernel(const std::string& name) const { return Kernel({library_, &library().kernel(name)}); }

std::vector<std::string> Module::kernel_symbols() const { return library().kernel_symbols(); }

Global Module::global(const std::string& symbol) const { return library().global(symbol); }

CUlib_st* Module::handle() const noexcept { return library_ ? library_->handle() : nullptr; }

const Module& EmbeddedModule::get() const {
  if (const Module* const loaded = module_.load(std::memory_order_acquire)) return *loaded;
  const std::scoped_lock lock(loading_);
  if (module_.load() == nullptr) {
    const std::ptrdiff_t size = static_cast<const char*>(end_) - static_cast<const char*>(start_);
    if (size < 0) refuse("cannot load the module: its end comes before its start");
    module_ = new Module(start_, static_cast<std::size_t>(size), api_);
  }
  return *module_;
}

}  // namespace cubin
