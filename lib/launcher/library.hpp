// The state behind Module and Kernel.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "launcher/driver.hpp"
#include "support/bytes.hpp"

namespace cubin::detail {

/// Owns a CUlibrary.
class Library {
 public:
  explicit Library(ByteView image);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] CUlibrary handle() const { return handle_; }

  /// Throws a CudaError with the PTX compiler's log. The driver loads lazily, so any call may be the one that compiles.
  [[noreturn]] void fail(CUresult result, std::string_view failed_action) const;

 private:
  // The driver keeps pointers to all of these for as long as it may compile.
  std::array<char, 4096> log_{};
  std::array<CUjit_option, 2> options_{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> option_values_{};

  CUlibrary handle_ = nullptr;
};

struct KernelState {
  std::shared_ptr<const Library> library;
  std::string name;
  CUkernel handle = nullptr;

  std::once_flag parameters_queried;
  std::vector<std::size_t> parameter_sizes;
};

}  // namespace cubin::detail
