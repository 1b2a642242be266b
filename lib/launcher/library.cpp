#include "launcher/library.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

#include "launcher/context.hpp"
#include "launcher/image_check.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::detail {
namespace {

std::vector<container::Image> checked_images(ByteView image, const std::string& name) {
  return in_context("cannot load " + name, [&] { return check_image(image); });
}

/// The driver needs a NUL after PTX, and 8-byte alignment for binary images.
bool needs_copy(ByteView image) {
  const bool is_binary = as_text(image).find('\0') != std::string_view::npos;
  return !is_binary || reinterpret_cast<std::uintptr_t>(image.data()) % 8 != 0;
}

/// A line for each kernel, up to a limit.
std::string listing_of(std::span<const std::string> symbols) {
  constexpr std::size_t kMaxListed = 20;
  const auto name_of = [](const std::string& symbol) { return demangle(symbol).text(); };
  return "\n  " + joined_up_to(kMaxListed, symbols, "\n  ", name_of);
}

}  // namespace

names::Signature demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z") || symbol.size() > names::kMaxSymbolLength) return {symbol, std::nullopt};
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return names::parse_signature(text ? text.get() : symbol.c_str());
}

Library::Library(ByteView image, std::string name, Api api)
    : images_(checked_images(image, name)), hints_(read_hints(images_)), backend_(api()), name_(std::move(name)) {
  Bytes copy;
  if (needs_copy(image)) {
    copy.resize(image.size() + 1);
    std::copy(image.begin(), image.end(), copy.begin());
  }
  const CUresult result = backend_.load(handle_, copy.empty() ? image.data() : copy.data(), log_);
  if (result != CUDA_SUCCESS) fail(result, "cannot load " + name_);
}

// This fails only after a fault or while the process exits, and then there is nothing left to unload.
Library::~Library() { backend_.unload(handle_); }

KernelState& Library::kernel(const std::string& name) {
  const std::scoped_lock lock(kernels_lock_);
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  const std::string symbol = symbol_for(name);
  CUkernel kernel = nullptr;
  if (const CUresult result = backend_.find_kernel(kernel, handle_, symbol.c_str()); result != CUDA_SUCCESS) {
    const std::vector<std::string> symbols =
        result == CUDA_ERROR_NOT_FOUND ? kernel_symbols() : std::vector<std::string>();
    fail(result, "cannot find kernel " + name,
         symbols.empty() ? "" : formatted("The kernels of {} are:{}", name_, listing_of(symbols)));
  }
  return kernels_.try_emplace(name, *this, symbol, kernel, hints_[symbol]).first->second;
}

/// Searches the list of kernels instead of trying the name, because compute-sanitizer reports every call that fails.
std::string Library::symbol_for(const std::string& name) const {
  if (name.starts_with("_Z") && name.find('*') == std::string::npos) return name;
  const std::vector<std::string> symbols = kernel_symbols();
  const std::vector<std::string_view> views(symbols.begin(), symbols.end());
  std::vector<std::string> found;
  for (const std::size_t index : names::find_symbols(views, name, demangle)) found.push_back(symbols[index]);
  if (found.size() > 1)
    refuse("`{}` matches {} kernels of {}; write one of them in full:{}", name, found.size(), name_, listing_of(found));
  return found.empty() ? name : found.front();
}

std::vector<std::string> Library::kernel_symbols() const {
  const Driver& api = driver();
  if (api.cuLibraryGetKernelCount == nullptr || api.cuLibraryEnumerateKernels == nullptr ||
      api.cuKernelGetName == nullptr)
    return {};
  const auto expect_success = [this](CUresult result) {
    if (result != CUDA_SUCCESS) fail(result, "cannot list the kernels of " + name_);
  };
  unsigned count = 0;
  expect_success(api.cuLibraryGetKernelCount(&count, handle_));
  std::vector<CUkernel> kernels(count);
  if (count != 0) expect_success(api.cuLibraryEnumerateKernels(kernels.data(), count, handle_));
  std::vector<std::string> symbols;
  for (CUkernel kernel : kernels) {
    const char* symbol = nullptr;
    expect_success(api.cuKernelGetName(&symbol, kernel));
    symbols.emplace_back(symbol);
  }
  std::sort(symbols.begin(), symbols.end());
  return symbols;
}

Global Library::global(const std::string& symbol) const {
  ensure_context();
  Global global;
  const CUresult result = backend_.find_global(global, handle_, symbol.c_str());
  if (result != CUDA_SUCCESS) fail(result, "cannot find variable " + symbol);
  return global;
}

std::string Library::architecture_mismatch() const {
  try {
    const DeviceInfo device = device_info();
    const auto may_run = [](const container::Image& image) {  // Only the driver can tell.
      return image.kind == container::Kind::tile || image.kind == container::Kind::unknown;
    };
    if (std::any_of(images_.begin(), images_.end(), may_run)) return "";
    if (images_.empty() || container::choose_image(images_, {device.sm}) != nullptr) return "";
    return formatted("There is {} in {}, but GPU {} ({}) is {}.", container::describe_all(images_), name_,
                     device.ordinal, device.name, device.architecture());
  } catch (const Error&) {
    return "";  // There is no GPU to compare with, which the error being explained says already.
  }
}

void Library::fail(CUresult result, std::string_view failed_action, std::string_view details) const {
  // An error that has details, such as a misspelt name, has another cause than the architecture.
  const std::string mismatch = details.empty() ? architecture_mismatch() : "";
  std::vector<std::string_view> parts{details, mismatch, trimmed(log_.text.data())};
  std::erase(parts, "");
  const CudaError error = cuda_error(result, backend_.describe(result), failed_action, joined(parts, "\n"));
  throw CudaError(mismatch.empty() ? error.kind() : ErrorKind::unsupported, error.what(), error.code());
}

}  // namespace cubin::detail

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

// The library owns the kernel's state, so the Kernel shares ownership of the library.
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
