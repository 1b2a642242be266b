#include "support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = std::size_t{256} << 10;
constexpr std::size_t kLargeOutputBytes = std::size_t{1} << 20;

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

/// Calls `create` with temporary names until one succeeds. mkstemp would ignore the umask.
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
  if (path_.empty()) refuse("the path of an output is empty");
  in_context(name(), [this] { open(); });
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::open() {
  std::error_code missing;
  const fs::file_status status = fs::status(path_, missing);
  if (const std::optional<int> inherited = descriptor_named(path_)) {
    // A descriptor that closes on exec was not inherited: it is one of this process's own files.
    if (::fcntl(*inherited, F_GETFD) != 0) refuse("cannot write: descriptor {} is not open", *inherited);
    file_ = Descriptor(::fcntl(*inherited, F_DUPFD_CLOEXEC, 0));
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
    if (fs::exists(status)) ::fchmod(file_.number(), static_cast<mode_t>(status.permissions() & fs::perms::all));
  }
  if (!file_.is_open()) refuse("cannot create: {}", errno_text());
}

void OutputFile::write(ByteView bytes) {
  size_ += bytes.size();
  const bool is_worth_buffering = bytes.size() <= kBufferBytes / 4;
  if (!is_worth_buffering || pending_.size() + bytes.size() > kBufferBytes) flush();
  if (is_worth_buffering) return append(pending_, bytes);
  in_context(name(), [&] { file_.write(bytes); });
}

void OutputFile::reserve(std::uint64_t size) {
  if (is_replacing())
    ::fallocate(file_.number(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size_), static_cast<off_t>(size));
}

void OutputFile::copy(const InputFile& input) {
  constexpr std::size_t kPieceBytes = std::size_t{4} << 20;
  ByteView rest = input.bytes();
  if (const Descriptor* const source = input.descriptor()) {
    // The kernel copies without mapping, or shares the blocks. If that fails, plain writes continue and report any
    // error.
    flush();
    reserve(rest.size());
    off64_t offset = 0;
    ssize_t count = 0;
    while (!rest.empty() &&
           (count = ::copy_file_range(source->number(), &offset, file_.number(), nullptr, rest.size(), 0)) > 0) {
      rest = rest.subspan(static_cast<std::size_t>(count));
      size_ += static_cast<std::uint64_t>(count);
    }
  }
  while (!rest.empty()) {
    const ByteView piece = rest.first(std::min(rest.size(), kPieceBytes));
    write(piece);
    rest = rest.subspan(piece.size());
    input.release_pages();
  }
}

void OutputFile::pad_to(std::uint64_t size) {
  if (size > size_) write(Bytes(size - size_));
}

void OutputFile::flush() {
  in_context(name(), [this] { file_.write(pending_); });
  pending_.clear();
}

void OutputFile::finish() {
  if (!file_.is_open()) return;
  flush();
  // If ext4 has put off allocating any blocks, a rename over another file first starts to write all of this one to
  // disk. For a large file that takes half as long as it took to make.
  if (is_replacing() && size_ > kLargeOutputBytes)
    ::fallocate(file_.number(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size_));
  in_context(name(), [this] {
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

void write_file(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

void commit_all(std::list<OutputFile>& outputs) {
  for (OutputFile& output : outputs) output.finish();
  for (OutputFile& output : outputs) output.commit();
}

std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) return parse_unsigned(path.substr(folder.size()));
  }
  return std::nullopt;
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing) ||
         fs::absolute(a, missing).lexically_normal() == fs::absolute(b, missing).lexically_normal();
}

void check_outputs(const std::vector<std::string>& outputs, std::span<const std::string> inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (output->empty()) continue;
    for (auto other = outputs.begin(); other != output; ++other) {
      if (!other->empty() && is_same_file(*output, *other)) refuse("{}: this is named as both outputs", *output);
    }
    struct stat replaced {};
    if (::stat(output->c_str(), &replaced) != 0 || !S_ISREG(replaced.st_mode)) continue;
    for (const std::string& input : inputs) {
      struct stat read {};
      if (::stat(input.c_str(), &read) == 0 && read.st_dev == replaced.st_dev && read.st_ino == replaced.st_ino) {
        refuse("{}: this is an input, and would be overwritten", *output);
      }
    }
  }
}

void make_directories(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) refuse("{}: cannot make the directory: {}", path, error.message());
}

}  // namespace cubin
