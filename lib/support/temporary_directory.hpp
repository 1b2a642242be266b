#pragma once

#include <filesystem>

#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace cubin {

/// A new private directory in TMPDIR. The destructor removes it with its contents.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    const std::string base = environment("TMPDIR").value_or("");
    std::string pattern = std::filesystem::absolute(base.empty() ? "/tmp" : base) / "cubin-tool-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr)
      unsupported("cannot make the temporary directory {}: {}; set TMPDIR", pattern, errno_text());
    path_ = std::filesystem::canonical(pattern);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { remove(); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  void remove() const {
    std::error_code left_behind;
    std::filesystem::remove_all(path_, left_behind);
  }

 private:
  std::filesystem::path path_;
};

}  // namespace cubin
