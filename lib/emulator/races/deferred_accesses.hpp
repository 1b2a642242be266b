#pragma once

#include "emulator/races/history.hpp"

namespace cubin::emulator::races {

/// Copies of a speculating task's accesses to regions, kept until their histories may have them (Transaction::defer).
class DeferredAccesses {
 public:
  void clear() {
    accesses_.clear();
    values_.clear();
    contexts_.clear();
  }

  /// Returns the number of the copy.
  std::size_t add(const Region& region, const NewAccess& access) {
    if (contexts_.empty() || !contexts_.back().is_of(access)) contexts_.push_back({access.knowledge, access.acquired});
    accesses_.push_back({access.offsets, access.record, access.lanes, &region, access.base, access.memory,
                         static_cast<std::uint32_t>(values_.size()), static_cast<std::uint32_t>(contexts_.size() - 1),
                         access.proxy});
    if (access.values != nullptr) append(values_, {access.values, std::size_t{kWarpSize} * access.record.size});
    return accesses_.size() - 1;
  }

  [[nodiscard]] const Region& region_of(std::size_t number) const { return *accesses_[number].region; }

  [[nodiscard]] NewAccess operator[](std::size_t number) const {
    const Copy& copy = accesses_[number];
    const Context& context = contexts_[copy.context];
    return {copy.record,       copy.lanes,  copy.base,
            copy.offsets,      copy.memory, values_.data() + copy.first_value,
            context.knowledge, copy.proxy,  context.acquired};
  }

 private:
  struct Copy {
    VectorRegister offsets;
    Record record;
    Mask lanes;
    const Region* region;
    std::uint64_t base;
    const std::uint8_t* memory;
    std::uint32_t first_value;
    std::uint32_t context;
    Proxy proxy;
  };

  /// Clocks are slow to copy, and accesses in a row mostly have the same.
  struct Context {
    Knowledge knowledge;
    Clock acquired;

    [[nodiscard]] bool is_of(const NewAccess& access) const {
      return knowledge == access.knowledge && acquired == access.acquired;
    }
  };

  std::vector<Copy> accesses_;
  Bytes values_;
  std::vector<Context> contexts_;
};

}  // namespace cubin::emulator::races
