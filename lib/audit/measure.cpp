#include "audit/measure.hpp"

#include <llvm/ADT/ScopeExit.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "audit/page_releaser.hpp"
#include "container/elf_file.hpp"
#include "image/compression.hpp"
#include "support/parallel.hpp"

namespace cubin::audit {
namespace {

using image::Image;

/// Images that are compressed as one stream share its bytes in proportion to their own sizes.
std::uint64_t stored_size_of(const Image& image) {
  if (!image.stream) return image.stored.size();
  if (image.size == 0) return 0;
  const double share = static_cast<double>(image.size) / static_cast<double>(image.stream->size);
  return static_cast<std::uint64_t>(share * static_cast<double>(image.stored.size()));
}

std::uint64_t bytes_to_unpack(const Image& image) { return image.stream ? image.stream->size : image.size; }

/// The images of one fatbin or bundle are adjacent.
std::uint64_t size_of_containers(std::span<const Image> images) {
  std::uint64_t total = 0;
  const std::uint8_t* previous = nullptr;
  for (const Image& image : images) {
    if (std::exchange(previous, image.container.data()) != image.container.data()) total += image.container.size();
  }
  return total;
}

Kernel record_of(const image::Kernel& kernel, const Target& target, ByteView image) {
  const ByteView code = slice(image, kernel.code_offset, kernel.code_size, "a kernel's code");
  Kernel record{.target = &target, .code_hash = XXH3_64bits(code.data(), code.size())};
  record.figures = {saturated(code.size()), kernel.registers, {}, saturated(kernel.static_shared), kernel.spills};
  if (target.is_machine_code()) {
    record.figures.stack = std::max(kernel.stack.value_or(0), kernel.frame);
    record.is_stack_minimum = record.figures.stack != kernel.stack;
  }
  return record;
}

/// In the order of `contents`, and without their names.
std::vector<Kernel> records_of(const image::Contents& contents, const Target& target, ByteView image) {
  container::OverlapLimit limit("kernels", image.size());
  std::vector<Kernel> records;
  records.reserve(contents.kernels.size());
  for (const image::Kernel& kernel : contents.kernels) {
    records.push_back(record_of(kernel, target, image));
    limit.spend(kernel.code_size);
  }
  return records;
}

/// Sorts the records by symbol and target, and makes one of those that are equal.
void merge_copies(std::vector<Kernel>& kernels) {
  const auto key = [](const Kernel& kernel) {
    return std::tie(kernel.name->symbol, *kernel.target, kernel.figures, kernel.code_hash, kernel.is_stack_minimum);
  };
  std::sort(kernels.begin(), kernels.end(), [&](const Kernel& a, const Kernel& b) { return key(a) < key(b); });
  std::size_t kept = 0;
  for (const Kernel& kernel : kernels) {
    if (kept != 0 && key(kernels[kept - 1]) == key(kernel)) {
      ++kernels[kept - 1].copies;
    } else {
      kernels[kept++] = kernel;
    }
  }
  kernels.resize(kept);
}

/// Limits the bytes that threads have unpacked at once, so that memory does not grow with the number of cores.
class UnpackingLimit {
 public:
  explicit UnpackingLimit(std::span<const Image> images) {
    constexpr std::uint64_t kMost = std::uint64_t{1} << 30;
    for (const Image& image : images) limit_ = std::max(limit_, 2 * std::min(bytes_to_unpack(image), kMost / 2));
  }

  /// Waits until `bytes` are free, and holds them while `work` runs.
  template <typename Work>
  void with(std::uint64_t bytes, const Work& work) {
    bytes = std::min(bytes, limit_);
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return held_ + bytes <= limit_; });
    held_ += bytes;
    lock.unlock();
    const auto give_back = llvm::make_scope_exit([&] {
      lock.lock();
      held_ -= bytes;
      freed_.notify_all();
    });
    work();
  }

 private:
  std::uint64_t limit_ = std::uint64_t{64} << 20;
  std::uint64_t held_ = 0;
  std::mutex mutex_;
  std::condition_variable freed_;
};

class FileMeasurer {
 public:
  FileMeasurer(File& file, Inventory& inventory) : file_(file), inventory_(inventory) {}

  /// Threads may call this at once.
  void read(const Image& image, ImageRecord& record) {
    const bool is_scrambled = image.compression == image::Compression::obfuscated;
    if (is_scrambled && !record.target->is_machine_code()) return void(record.hash = hash_of(image.stored));

    const std::string place = image::describe_with_place(image);
    const auto plain = in_context(place, [&] { return image::Decompressed(image); });
    record.hash = hash_of(image::without_padding(plain.bytes()));
    if (!is_readable(image.kind)) return;
    Image unpacked = image;
    unpacked.stored = plain.bytes();
    unpacked.compression = image::Compression::none;
    const image::Contents contents = image::read_contents(unpacked);
    const std::vector<Kernel> kernels =
        in_context(place, [&] { return records_of(contents, *record.target, plain.bytes()); });

    const std::scoped_lock lock(mutex_);
    file_.sizes[*record.target] +=
        {.kernels = kernels.size(), .code = contents.code_bytes, .debug = contents.debug_bytes};
    for (std::size_t index = 0; index < kernels.size(); ++index)
      file_.kernels.emplace_back(kernels[index]).name = inventory_.intern(contents.kernels[index].symbol);
  }

 private:
  static std::array<std::uint64_t, 2> hash_of(ByteView bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.low64, hash.high64};
  }

  File& file_;
  Inventory& inventory_;
  std::mutex mutex_;
};

}  // namespace

void measure(const InputFile& input, const std::string& path, std::span<const Image> images, Inventory& inventory) {
  File& file = inventory.files.emplace_back(File{path, input.bytes().size(), size_of_containers(images)});
  file.is_bare_image = images.front().stored.data() == input.bytes().data();
  file.images.reserve(images.size());
  for (const Image& image : images) {
    const Target* const target = inventory.intern(Target{image.architecture, image.kind});
    file.images.push_back({target, stored_size_of(image)});
    file.sizes[*target] += {.images = 1, .stored = file.images.back().stored, .unpacked = image.size};
  }

  FileMeasurer measurer(file, inventory);
  PageReleaser pages(input);
  UnpackingLimit limit(images);
  std::vector<std::optional<Error>> errors(images.size());
  parallel_for(images.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const auto read = [&] { in_context(path, [&] { measurer.read(images[index], file.images[index]); }); };
    try {
      limit.with(bytes_to_unpack(images[index]), read);
    } catch (const Error& error) {
      errors[index] = error;
    }
    pages.pass(images[index].stored.size());
  });
  for (const std::optional<Error>& error : errors) {
    if (error) inventory.errors.push_back(*error);
  }
  merge_copies(file.kernels);
}

}  // namespace cubin::audit
