// How far a kernel's shared variables are aligned on a GPU.
//
// The emulator keeps them far apart, to find overruns. But ptxas packs them, so one that asks for too little alignment
// may get no more: a float4 access to an array of floats, or a TMA copy to it, then faults. So each address here has
// the low bits that ptxas would give it.
//
// That is done only where the layout is simple: in optimised code that is not linked, and when no static shared
// variable is declared outside a kernel. ptxas then places those that the kernel mentions in the order of their
// declarations, and the dynamic shared memory after them. In any other module, every variable is fully aligned.
#pragma once

#include <functional>
#include <unordered_map>

#include "ptx/syntax.hpp"

namespace cubin::emulator {

class SharedLayout {
 public:
  /// No instruction needs more alignment than this. Offsets count from a multiple of it.
  static constexpr std::uint32_t kPeriod = 1024;

  SharedLayout() = default;
  SharedLayout(const ptx::Module& module, const ptx::Function& kernel,
               const std::function<bool(std::string_view)>& is_mentioned);

  /// A multiple of 4, since code for bytes changes whole words with atomics.
  [[nodiscard]] std::uint32_t offset_of(const ptx::Variable& variable) const;
  [[nodiscard]] std::uint32_t dynamic_offset() const { return dynamic_offset_; }

 private:
  std::unordered_map<const char*, std::uint32_t> offsets_;  // By the place of the declared name in the text.
  std::uint32_t dynamic_offset_ = 0;
};

}  // namespace cubin::emulator
