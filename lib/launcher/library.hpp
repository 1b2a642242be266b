#pragma once

#include <map>

#include "container/stored_image.hpp"
#include "launcher/kernel_state.hpp"

namespace cubin::detail {

/// What is behind a Module: a loaded CUlibrary, and those of its kernels that have been asked for.
class Library {
 public:
  /// `name` is what messages call it.
  Library(ByteView image, std::string name, Api api);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] CUlibrary handle() const { return handle_; }

  KernelState& kernel(const std::string& name);
  [[nodiscard]] std::vector<std::string> kernel_symbols() const;
  [[nodiscard]] Global global(const std::string& symbol) const;

  /// Throws a CudaError. The driver loads lazily, so any call may be the one that finds no image for the GPU, or
  /// compiles PTX: the message tells of those too.
  [[noreturn]] void fail(CUresult result, std::string_view failed_action, std::string_view details = {}) const;

 private:
  [[nodiscard]] std::string symbol_for(const std::string& name) const;
  [[nodiscard]] std::string architecture_mismatch() const;

  std::vector<container::Image> images_;  // Only their kinds and architectures outlive the constructor.
  std::unordered_map<std::string, KernelHints> hints_;
  const Backend& backend_;
  std::string name_;
  JitLog log_;
  CUlibrary handle_ = nullptr;

  std::mutex kernels_lock_;
  std::map<std::string, KernelState> kernels_;  // By the name that was asked for.
};

}  // namespace cubin::detail
