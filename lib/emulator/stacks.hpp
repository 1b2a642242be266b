#pragma once

#include <optional>

#include "emulator/program.hpp"
#include "emulator/state_hash.hpp"
#include "emulator/storage.hpp"
#include "support/bytes.hpp"

namespace cubin::emulator {

/// The local memory and the calls in progress of a warp's threads. Offsets count from the bottom of a thread's stack.
class Stacks {
 public:
  struct Call {
    const CallSite* site;
    const Function* callee;
    std::uint32_t return_step;
    std::uint32_t caller_frame;
    std::uint32_t caller_top;
    std::uint32_t saved_at;
    std::uint64_t saved_registers;  ///< Wide, so that the struct has no padding to be hashed.
  };

  explicit Stacks(const Poisoner& poisoner) : poisoner_(poisoner) {}

  /// Leaves each thread with the kernel's frame.
  void reset(std::uint32_t kernel_frame_size) {
    if (limit_ == 0 || capacity_ != 0) renew(kernel_frame_size);  // Most kernels never use a stack.
  }

  /// Adds poisoned bytes to a stack, and returns their offset, or nullopt on overflow. It may move all stacks.
  std::optional<std::uint32_t> push(unsigned lane, std::uint64_t size, std::uint32_t alignment);

  [[nodiscard]] std::uint32_t top(unsigned lane) const { return tops_[lane]; }
  [[nodiscard]] const VectorRegister& tops() const { return tops_; }
  void pop_to(unsigned lane, std::uint32_t top) { tops_[lane] = top; }

  /// All of the stacks, and where one starts in them.
  [[nodiscard]] Storage& storage() { return storage_; }
  [[nodiscard]] std::uint32_t bottom(unsigned lane) const { return bottoms_[lane]; }
  [[nodiscard]] const VectorRegister& bottoms() const { return bottoms_; }

  [[nodiscard]] std::vector<Call>& calls(unsigned lane) { return calls_[lane]; }

  void add_to(StateHash& hash) const;

 private:
  void renew(std::uint32_t kernel_frame_size);

  const Poisoner& poisoner_;
  Storage storage_;
  std::uint32_t capacity_ = 0;  // Of each stack.
  std::uint64_t limit_ = 0;
  VectorRegister bottoms_{};
  VectorRegister tops_{};
  PerLane<std::vector<Call>> calls_;
};

}  // namespace cubin::emulator
