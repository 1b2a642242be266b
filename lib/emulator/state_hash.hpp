#pragma once

#include <span>
#include <string_view>

namespace cubin::emulator {

/// A hash of the threads' state. If it repeats while global memory is unchanged, they are deadlocked.
class StateHash {
 public:
  template <typename Contiguous>
  void add_all(const Contiguous& items) {
    const auto bytes = std::as_bytes(std::span(items));
    add(std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }
  void add(std::size_t value) { hash_ = (hash_ ^ value) * 0x9e3779b97f4a7c15 + (hash_ >> 32); }
  [[nodiscard]] std::size_t value() const { return hash_; }

  friend bool operator==(const StateHash&, const StateHash&) = default;

 private:
  std::size_t hash_ = 0;
};

}  // namespace cubin::emulator
