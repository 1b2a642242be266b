// The file starts with the offset at which its records end. That is advanced only after a record is whole, so a writer
// may be killed at any time. Record locks, which end with their process, guard that offset and each key.
#include "support/shared_memo.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/error.hpp"

namespace cubin {
namespace {

constexpr off_t kEndLock = 0;

/// Two keys that get the same lock only take turns.
off_t lock_for(const std::string& key) { return 1 + static_cast<off_t>(std::hash<std::string>()(key) >> 2); }

class ByteLock {
 public:
  ByteLock(const Descriptor& file, off_t byte, bool waits) : file_(file), byte_(byte) {
    while (!set(waits ? F_SETLKW : F_SETLK, F_WRLCK)) {
      if (errno == EAGAIN || errno == EACCES) throw SharedMemo::Busy();
      if (errno != EINTR) throw Shortage("cannot lock what the workers share: " + errno_text());
    }
  }
  ByteLock(const ByteLock&) = delete;
  ByteLock& operator=(const ByteLock&) = delete;
  ~ByteLock() { set(F_SETLK, F_UNLCK); }

 private:
  bool set(int command, short type) {
    struct flock range {};
    range.l_type = type;
    range.l_start = byte_;
    range.l_len = 1;
    return ::fcntl(file_.number(), command, &range) == 0;
  }

  const Descriptor& file_;
  off_t byte_;
};

}  // namespace

SharedMemo::SharedMemo() : file_(::memfd_create("shared memo", MFD_CLOEXEC)), seen_end_(sizeof seen_end_) {
  if (!file_.is_open()) unsupported("cannot make a file for the workers to share: {}", errno_text());
  file_.write(bytes_of(seen_end_));
}

std::string SharedMemo::read(std::uint64_t offset, std::uint64_t size) const {
  Bytes bytes(size);
  bytes.resize(file_.read(bytes, offset));
  return std::string(as_text(bytes));
}

SharedMemo::Record SharedMemo::record_at(std::uint64_t offset) const {
  return read_at<Record>(as_bytes(read(offset, sizeof(Record))), 0, "a record");
}

std::uint64_t SharedMemo::end() const {
  return read_at<std::uint64_t>(as_bytes(read(0, sizeof(std::uint64_t))), 0, "an offset");
}

std::optional<std::string> SharedMemo::find(const std::string& key) {
  const ByteLock lock(file_, kEndLock, /*waits=*/true);
  for (const std::uint64_t last = end(); seen_end_ < last;) {
    const Record record = record_at(seen_end_);
    offsets_.emplace(read(seen_end_ + sizeof record, record.key_bytes), seen_end_);
    seen_end_ += sizeof record + record.key_bytes + record.text_bytes;
  }
  const auto found = offsets_.find(key);
  if (found == offsets_.end()) return std::nullopt;
  const Record record = record_at(found->second);
  std::string text = read(found->second + sizeof record + record.key_bytes, record.text_bytes);
  if (record.error_kind >= 0) throw Error(static_cast<ErrorKind>(record.error_kind), text);
  return text;
}

// If it cannot be written, the next process computes it again.
void SharedMemo::add(const std::string& key, std::string_view text, std::int64_t error_kind) {
  const auto write = [this](ByteView bytes, std::uint64_t offset) {
    return ::pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
  };
  std::string whole(as_text(bytes_of(Record{key.size(), text.size(), error_kind})));
  whole.append(key).append(text);
  const ByteLock lock(file_, kEndLock, /*waits=*/true);
  const std::uint64_t offset = end();
  if (write(as_bytes(whole), offset)) write(bytes_of(offset + whole.size()), 0);
}

std::string SharedMemo::get(const std::string& key, const std::function<std::string()>& make) {
  if (std::optional<std::string> value = find(key)) return std::move(*value);
  const ByteLock lock(file_, lock_for(key), waits_);
  if (std::optional<std::string> value = find(key)) return std::move(*value);
  try {
    std::string value = make();
    add(key, value);
    return value;
  } catch (const Shortage&) {
    throw;
  } catch (const Error& error) {
    add(key, error.what(), static_cast<std::int64_t>(error.kind()));
    throw;
  }
}

}  // namespace cubin
