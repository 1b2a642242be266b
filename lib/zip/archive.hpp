// Reads zip archives, through minizip: stored or deflated, and of any size.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace cubin::zip {

/// By its first bytes.
inline bool is_zip(ByteView bytes) {
  return as_text(bytes).starts_with("PK\3\4") || as_text(bytes).starts_with("PK\5\6");
}

class Archive {
 public:
  static constexpr std::size_t kPieceBytes = std::size_t{64} << 10;

  /// Takes the next piece of a member, and returns whether it wants more.
  using Consumer = std::function<bool(ByteView piece)>;

  /// The bytes must outlive the archive. Refuses any other kind of file.
  explicit Archive(ByteView bytes);
  Archive(const Archive&) = delete;

  /// The members' paths, sorted. Of two members with one path the later counts, as in pip and NumPy.
  [[nodiscard]] std::vector<std::string> names() const;

  /// The size that the archive states for one of names(). No more than that is ever read.
  [[nodiscard]] std::uint64_t size_of(const std::string& name) const { return members_.at(name).size; }

  /// The contents of one of names(). Refuses a member that is damaged or encrypted.
  Bytes read(const std::string& name);

  /// The same in little memory. Damage may come to light only after the last piece.
  void read(const std::string& name, const Consumer& consume);

  /// What minizip reads from.
  struct Stream {
    ByteView bytes;
    std::uint64_t position = 0;
  };

  struct Member {
    std::uint64_t entry = 0;  ///< Where it is listed in the archive's directory.
    std::uint64_t size = 0;
    std::uint64_t compressed_size = 0;
    std::optional<std::uint64_t> zip64_header{};  ///< Where it starts, if minizip cannot read it.
  };

 private:
  void read_directory();

  Stream stream_;
  std::unique_ptr<void, int (*)(void*)> handle_;
  std::map<std::string, Member> members_;
};

}  // namespace cubin::zip
