#pragma once

#include <functional>
#include <map>
#include <string>

#include "support/descriptor.hpp"

namespace cubin {

/// A Memo for the processes that are forked after it is made: only one of them computes each value. It is held in
/// memory, so it needs no writable directory, and ends with the last of them.
class SharedMemo {
 public:
  /// Thrown in place of waiting for another process.
  struct Busy {};

  SharedMemo();

  /// Whether this process waits for a value that another is computing. If the other dies, this one takes over.
  void set_waits(bool waits) { waits_ = waits; }

  /// An Error is shared too, as its kind and its message, unless it is a Shortage.
  std::string get(const std::string& key, const std::function<std::string()>& make);

 private:
  /// In the file, its key and its text follow it.
  struct Record {
    std::uint64_t key_bytes = 0;
    std::uint64_t text_bytes = 0;
    std::int64_t error_kind = -1;  ///< Negative if the text is a value.
  };

  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] Record record_at(std::uint64_t offset) const;
  [[nodiscard]] std::uint64_t end() const;
  std::optional<std::string> find(const std::string& key);
  void add(const std::string& key, std::string_view text, std::int64_t error_kind = -1);

  Descriptor file_;
  std::map<std::string, std::uint64_t> offsets_;  // Of the records that this process has seen.
  std::uint64_t seen_end_;
  bool waits_ = true;
};

}  // namespace cubin
