#include "support/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/error.hpp"

namespace cubin {
namespace {

constexpr std::size_t kLargeBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxStreamBytes = std::size_t{1} << 30;

Bytes read_to_end(const Descriptor& file, std::size_t expected_size) {
  Bytes contents;
  for (std::size_t step = expected_size + 1;; step = InputFile::kSmallBytes) {
    const std::size_t filled = contents.size();
    if (filled > kMaxStreamBytes) refuse("a pipe may hold at most 1 GiB; save it to a file first");
    contents.resize(filled + step);
    const std::size_t count = file.read(std::span(contents).subspan(filled));
    contents.resize(filled + count);
    if (count < step) return contents;
  }
}

}  // namespace

InputFile::InputFile(std::string path, std::size_t mapped_above) : path_(std::move(path)) {
  if (path_.empty()) refuse("the name of an input file is empty");
  in_context(path_, [&] { load(mapped_above); });
}

InputFile::InputFile(std::string name, Bytes contents) : path_(std::move(name)) { adopt(std::move(contents)); }

void InputFile::load(std::size_t mapped_above) {
  Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) refuse("cannot open: {}", errno_text());
  if (S_ISDIR(status.st_mode)) refuse("this is a directory, not a file");
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) refuse("this is neither a regular file nor a pipe");

  const auto size = static_cast<std::size_t>(status.st_size);
  void* const mapped =
      size > mapped_above ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0) : MAP_FAILED;
  if (mapped == MAP_FAILED) return adopt(read_to_end(file, size));
  storage_ = std::shared_ptr<void>(mapped, [size](void* start) { ::munmap(start, size); });
  bytes_ = {static_cast<const std::uint8_t*>(mapped), size};
  is_mapped_ = true;
  if (size >= kLargeBytes) descriptor_ = std::make_shared<const Descriptor>(std::move(file));
}

void InputFile::adopt(Bytes contents) {
  auto owned = std::make_shared<const Bytes>(std::move(contents));
  bytes_ = *owned;
  storage_ = std::move(owned);
}

InputFile InputFile::part(ByteView bytes) const {
  InputFile part = *this;
  part.bytes_ = bytes;
  part.is_mapped_ = false;
  return part;
}

void InputFile::read_at(std::uint64_t offset, std::span<std::uint8_t> into) const {
  const std::uint8_t* const source = bytes_.subspan(offset, into.size()).data();
  if (!descriptor_) return void(std::copy_n(source, into.size(), into.begin()));
  in_context(path_, [&] {
    if (descriptor_->read(into, source - static_cast<const std::uint8_t*>(storage_.get())) != into.size())
      refuse("the file became shorter while it was being read");
  });
}

void InputFile::release_pages() const {
  if (is_mapped_ && bytes_.size() > kSmallBytes)
    ::madvise(const_cast<std::uint8_t*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

}  // namespace cubin
