#pragma once

#include <filesystem>

#include "support/isolation.hpp"

namespace cubin::capture {

/// A new hidden folder, for records and drafts. They may be large, so it is removed even if this process is killed.
class WorkDirectory {
 public:
  explicit WorkDirectory(const std::filesystem::path& parent);
  ~WorkDirectory();

  /// It is absolute.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Isolated remover_;
};

}  // namespace cubin::capture
