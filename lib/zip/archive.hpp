// Reads zip archives, through minizip: stored or deflated, and of any size.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace cubin::zip {

class Archive {
 public:
  /// The bytes must outlive the archive. Refuses any other kind of file.
  explicit Archive(ByteView bytes);
  Archive(const Archive&) = delete;

  /// The members' paths, sorted.
  [[nodiscard]] std::vector<std::string> names() const;

  /// The contents of one of names(). Refuses a member that is damaged or encrypted.
  Bytes read(const std::string& name);

  /// What minizip reads from.
  struct Stream {
    ByteView bytes;
    std::uint64_t position = 0;
  };

 private:
  Stream stream_;
  std::unique_ptr<void, int (*)(void*)> handle_;
  std::map<std::string, std::uint64_t> members_;  // Where each is listed in the archive's directory.
};

}  // namespace cubin::zip
