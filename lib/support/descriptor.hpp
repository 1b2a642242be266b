#pragma once

#include <optional>
#include <string>
#include <utility>

#include "support/bytes.hpp"

namespace cubin {

/// The system's message for the current errno.
std::string errno_text();

/// Owns a file descriptor. Reads and writes are retried until they are complete, and failures name only the cause.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

  /// Fills `into`, and returns less than its size only at the end of the file. An `offset` leaves the position alone.
  [[nodiscard]] std::size_t read(std::span<std::uint8_t> into, std::optional<std::int64_t> offset = {}) const;
  void write(ByteView bytes) const;

  /// Unlike the destructor, reports failure: network file systems report a full disk only on close.
  void close();

 private:
  int number_ = -1;
};

/// Fills any closed standard descriptor with one that refuses every use, so that no file of ours gets its number.
void reserve_standard_descriptors();

}  // namespace cubin
