#pragma once

#include <atomic>
#include <span>

#include "emulator/huge_pages.hpp"
#include "emulator/unset/sources.hpp"
#include "support/zeroed_array.hpp"

namespace cubin::emulator {

/// The bytes of global, shared or local memory, with a record of which bits are unset (unset/tracker.hpp). They start
/// as zeros that are set.
class Storage {
 public:
  Storage() = default;
  explicit Storage(std::uint64_t size) : values_(size), unset_(size) { prefer_huge_pages(values(), size); }

  [[nodiscard]] std::uint64_t size() const { return values_.size(); }
  [[nodiscard]] std::uint8_t* values() const { return values_.data(); }

  /// For each byte, the bits of it that are unset.
  [[nodiscard]] std::uint8_t* unset() const { return unset_.data(); }

  /// False if no bit has ever been unset.
  [[nodiscard]] bool has_had_unset() const { return std::atomic_ref(has_had_unset_).load(std::memory_order_relaxed); }

  /// False if no unset value has ever been stored.
  [[nodiscard]] bool has_sources() const { return !sources_.empty(); }

  /// Where the unset bits of a word were copied or computed from. Empty if the word itself was never written.
  [[nodiscard]] UnsetSource source_at(std::uint64_t offset) const {
    return sources_.empty() ? UnsetSource() : sources_[offset / 4];
  }
  void set_source(std::uint64_t offset, std::uint64_t size, const UnsetSource& source);

  void mark_never_written(std::uint64_t offset, std::uint64_t size);
  void mark_written(std::uint64_t offset, std::uint64_t size);

  /// Copies bytes, with their unset bits and sources.
  void copy(std::uint64_t offset, const Storage& from, std::uint64_t from_offset, std::uint64_t size);

 private:
  ZeroedArray<std::uint8_t> values_;
  ZeroedArray<std::uint8_t> unset_;
  ZeroedArray<UnsetSource> sources_;    // For each word. Empty until one has a source.
  mutable bool has_had_unset_ = false;  // Tasks that speculate read it while the oldest may set it.
};

/// Fills fresh shared, local and heap memory with poison: NaNs and huge numbers, which spoil what is computed from them
/// even if unset values are not tracked.
class Poisoner {
 public:
  /// `number` is as in numeric::Poison::execution.
  Poisoner(unsigned number, bool marks_unset);

  void fill(std::span<std::uint8_t> bytes) const;
  void fill(Storage& storage, std::uint64_t offset, std::uint64_t size) const;

 private:
  std::array<std::uint64_t, 512> pattern_;
  bool marks_unset_;
};

}  // namespace cubin::emulator
