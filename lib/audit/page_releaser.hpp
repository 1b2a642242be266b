#pragma once

#include <atomic>

#include "support/input_file.hpp"

namespace cubin::audit {

/// Gives back a mapped file's pages as it is read, so that they do not add up to the file's size. Threads may share it.
class PageReleaser {
 public:
  explicit PageReleaser(const InputFile& file) : file_(file) {}

  void pass(std::uint64_t bytes) {
    constexpr std::uint64_t kStep = std::uint64_t{4} << 20;
    if (passed_.fetch_add(bytes) % kStep + bytes >= kStep) file_.release_pages();
  }

 private:
  const InputFile& file_;
  std::atomic<std::uint64_t> passed_ = 0;
};

}  // namespace cubin::audit
