// Compiles with the toolkit's nvcc, which takes host code and any header, at the price of starting it.
#pragma once

#include "cubin/compiler.hpp"
#include "toolchain/nvcc_command.hpp"
#include "toolchain/result_cache.hpp"

namespace cubin::toolchain {

/// Whether nvcc was chosen or took over from NVRTC. It is part of the cache key, so that the cache never changes which
/// compiler is used.
enum class NvccRole : std::uint8_t { chosen, after_nvrtc };

class NvccCompilation {
 public:
  /// The request must outlive this.
  NvccCompilation(std::string nvcc, const compiler::Request& request, NvccRole role);

  [[nodiscard]] std::optional<compiler::Output> find_cached() const;

  /// Throws a Rejection for an error in the source, and `unsupported` if this nvcc cannot do its work.
  [[nodiscard]] compiler::Output run() const;

 private:
  std::string nvcc_;
  const compiler::Request& request_;
  NvccOptions options_;
  ResultCache cache_;
};

}  // namespace cubin::toolchain
