#include "launcher/library.hpp"

#include <algorithm>

#include "launcher/context.hpp"
#include "launcher/image_check.hpp"
#include "launcher/kernel_names.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::detail {
namespace {

std::vector<container::Image> checked_images(ByteView image, const std::string& name) {
  return in_context("cannot load " + name, [&] { return check_image(image); });
}

/// The driver reads PTX up to a NUL, and the tables of the others in place.
bool needs_copy(ByteView image) {
  const bool is_binary = as_text(image).find('\0') != std::string_view::npos;
  return !is_binary || reinterpret_cast<std::uintptr_t>(image.data()) % 8 != 0;
}

}  // namespace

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

/// The list comes before the lookup, because compute-sanitizer reports every call that fails.
std::string Library::symbol_for(const std::string& name) const {
  if (name.starts_with("_Z")) return name;
  const std::vector<std::string> symbols = kernel_symbols();
  if (std::binary_search(symbols.begin(), symbols.end(), name)) return name;
  const std::vector<std::string> found = symbols_named(name, symbols);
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
    if (images_.empty() || container::choose_image(images_, {device.sm}) != nullptr) return "";
    return formatted("There is {} in {}, but GPU {} ({}) is {}.", container::describe_all(images_), name_,
                     device.ordinal, device.name, device.architecture());
  } catch (const Error&) {
    return "";  // There is no GPU to compare with, which the error being explained says already.
  }
}

void Library::fail(CUresult result, std::string_view failed_action, std::string_view details) const {
  // An error with a cause of its own, such as a misspelt name among kernels that could be listed, is not about that.
  const std::string mismatch = details.empty() ? architecture_mismatch() : "";
  std::vector<std::string_view> parts{details, mismatch, trimmed(log_.text.data())};
  std::erase(parts, "");
  const CudaError error = cuda_error(result, backend_.words_for(result), failed_action, joined(parts, "\n"));
  throw CudaError(mismatch.empty() ? error.kind() : ErrorKind::unsupported, error.what(), error.code());
}

}  // namespace cubin::detail
