#pragma once

#include <span>
#include <string_view>

namespace cubin::emulator {

/// A hash of machine state. If it comes round again and memory has not changed, the machine will never get further.
class Fingerprint {
 public:
  template <typename Contiguous>
  void add_all(const Contiguous& items) {
    const auto bytes = std::as_bytes(std::span(items));
    add(std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }
  void add(std::size_t value) { hash_ = (hash_ ^ value) * 0x9e3779b97f4a7c15 + (hash_ >> 32); }

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;

 private:
  std::size_t hash_ = 0;
};

}  // namespace cubin::emulator
