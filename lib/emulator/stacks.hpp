#pragma once

#include "emulator/program.hpp"
#include "emulator/state_hash.hpp"
#include "support/bytes.hpp"

namespace cubin::emulator {

/// Fills memory with poison: values that are NaN or huge in every float type, so that using them shows in the results.
void poison(std::span<std::uint8_t> memory);

/// The local memory and the calls in progress of a warp's threads. Offsets count from the bottom of a thread's stack.
class Stacks {
 public:
  struct Call {
    const CallSite* site;
    const Function* callee;
    std::uint32_t return_step;
    std::uint32_t caller_frame;
    std::uint32_t caller_top;  ///< Saved registers lie here.
    std::uint32_t saved_registers;
  };

  /// Leaves each thread with the kernel's frame.
  void reset(std::uint32_t kernel_frame_size);

  /// Adds poisoned bytes to a stack, and returns their offset, or nullopt on overflow. It invalidates data().
  std::optional<std::uint32_t> push(unsigned lane, std::uint64_t size, std::uint32_t alignment);

  [[nodiscard]] std::uint32_t top(unsigned lane) const { return tops_[lane]; }
  void pop_to(unsigned lane, std::uint32_t top) { tops_[lane] = top; }

  [[nodiscard]] std::uint8_t* data(unsigned lane) { return bytes_.data() + lane * capacity_; }
  [[nodiscard]] std::vector<Call>& calls(unsigned lane) { return calls_[lane]; }

  void add_to(StateHash& hash) const;

 private:
  Bytes bytes_;
  std::size_t capacity_ = 0;  // Of each stack.
  std::uint64_t limit_ = 0;
  PerLane<std::uint32_t> tops_{};
  PerLane<std::vector<Call>> calls_;
};

}  // namespace cubin::emulator
