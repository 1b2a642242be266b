#pragma once

#include <map>

#include "container/stored_image.hpp"
#include "launcher/kernel_state.hpp"
#include "names/names.hpp"

namespace cubin::detail {

/// With the C++ runtime's demangler. A symbol that is not mangled is returned as it is.
names::Signature demangle(const std::string& symbol);

/// The state of a Module: a loaded CUlibrary, and the kernels that have been looked up in it.
class Library {
 public:
  /// `name` stands for the module in messages.
  Library(ByteView image, std::string name, Api api);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] CUlibrary handle() const { return handle_; }

  KernelState& kernel(const std::string& name);
  [[nodiscard]] std::vector<std::string> kernel_symbols() const;
  [[nodiscard]] Global global(const std::string& symbol) const;

  /// Throws a CudaError. The driver loads lazily, so any call may be the one that finds no image for the GPU, or fails
  /// to compile PTX. The message therefore adds any architecture mismatch, and the PTX compiler's log.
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
