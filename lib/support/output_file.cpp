#include "support/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "support/error.hpp"

namespace cubin {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = std::size_t{256} << 10;

/// Unlike fs::canonical, also follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int followed = 0; followed < kMaxLinks; ++followed) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  refuse("cannot create: too many levels of symbolic links");
}

fs::path directory_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// Offers `create` temporary names until it takes one. Not mkstemp, which ignores the umask.
template <typename Create>
std::string create_beside(const fs::path& destination, const Create& create) {
  for (int attempt = 0;; ++attempt) {
    std::string name = directory_of(destination) / formatted(".cubin-tool.{}.{}", ::getpid(), attempt);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) refuse("cannot create: {}", errno_text());
  }
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  in_context(path_, [this] { open(); });
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::open() {
  std::error_code missing;
  const fs::file_status status = fs::status(path_, missing);
  if (path_ == "-" || path_ == "/dev/stdout") {
    file_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    destination_ = follow_links(path_).string();
    // A file without a name leaves nothing behind if the process is killed. Not every file system has them.
    if (::access("/proc/self/fd", X_OK) == 0) {
      file_ = Descriptor(::open(directory_of(destination_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
    }
    if (!file_.is_open()) {
      temporary_ = create_beside(destination_, [this](const char* name) {
        file_ = Descriptor(::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        return file_.is_open();
      });
    }
  }
  if (!file_.is_open()) refuse("cannot create: {}", errno_text());
}

void OutputFile::write(ByteView bytes) {
  size_ += bytes.size();
  if (pending_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() <= kBufferBytes) return append(pending_, bytes);
  in_context(path_, [&] { file_.write(bytes); });
}

void OutputFile::pad_to(std::uint64_t size) {
  if (size > size_) write(Bytes(size - size_));
}

void OutputFile::flush() {
  in_context(path_, [this] { file_.write(pending_); });
  pending_.clear();
}

void OutputFile::finish() {
  if (!file_.is_open()) return;
  flush();
  in_context(path_, [this] {
    if (!destination_.empty() && temporary_.empty()) {
      const std::string nameless = formatted("/proc/self/fd/{}", file_.number());
      temporary_ = create_beside(destination_, [&](const char* name) {
        return ::linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
      });
    }
    file_.close();
  });
}

void OutputFile::commit() {
  finish();
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) refuse("{}: cannot replace: {}", path_, errno_text());
  temporary_.clear();
}

}  // namespace cubin
