// Assembles PTX with NVIDIA's ptxas, which stands in for the compiler in a GPU's driver.
#pragma once

#include "container/architecture.hpp"
#include "support/bytes.hpp"

namespace cubin::toolchain {

struct Assembly {
  Bytes cubin{};           ///< Empty if there is no ptxas here that can judge the PTX.
  std::string obstacle{};  ///< The reason for that.
};

/// Refuses PTX that ptxas refuses, with its messages. With `kernel`, ptxas reads all the text but makes code only for
/// that kernel. The outcome is cached as compiled source is.
Assembly assemble(std::string_view ptx, const container::Architecture& architecture, const std::string& kernel = "");

}  // namespace cubin::toolchain
