// Reading a thousand headers to compute a cache key takes ten times as long as asking whether any has changed.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <functional>
#include <map>
#include <set>

#include "compiler/cache.hpp"

namespace cubin::compiler {

/// What a computation has seen of the file system.
class Snapshot {
 public:
  /// The status of what is at the path, with links followed, or nullopt if nothing is. Call it before reading a file.
  std::optional<struct stat> look_at(const std::string& path);

  /// Keeps the result from being remembered, as when a file could not be read.
  void distrust() { is_trusted_ = false; }

  /// Empty if a later change to a file might go unnoticed.
  [[nodiscard]] std::optional<std::string> encode() const;

 private:
  struct Seen {
    std::optional<struct stat> status;
    std::set<std::string> absent_names{};  ///< In a directory.
  };

  Seen& entry_for(const std::string& path);
  [[nodiscard]] bool would_show_a_change(const std::string& path, const struct stat& status) const;

  std::map<std::string, Seen> seen_;
  bool is_trusted_ = true;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

/// Returns what `compute` does, or what it did for the same key if nothing that it looked at has changed since.
std::string remembered(const Cache& cache, const std::string& key,
                       const std::function<std::string(Snapshot&)>& compute);

/// Whether the file may have changed at or after that time, even if it has its old contents again.
bool has_changed_since(const std::string& path, std::chrono::system_clock::time_point time);

}  // namespace cubin::compiler
