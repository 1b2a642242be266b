// nvcc puts fatbins into .nv_fatbin and, with -rdc, __nv_relfatbin, and hipcc puts bundles into .hip_fatbin. Those
// sections hold nothing else, so anything unreadable in them is damage. But libraries also keep GPU code among their
// other data, as do programs built with `embed`, bin2c or objcopy, and a stripped file has no symbol for it. So every
// other data section is searched for magic numbers. A match that parses as a whole image counts as one; any other match
// is a "false start".
#include "image/host_file.hpp"

#include <algorithm>
#include <array>

#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "container/formats.hpp"
#include "image/bundle.hpp"
#include "image/code_object.hpp"
#include "image/object_file.hpp"
#include "image/ptx_contents.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

constexpr std::string_view kPtxMagic = ".version";
constexpr std::string_view kFatbinMagic{"\x50\xed\x55\xba\x01\x00", 6};  // With its version.
constexpr std::array<std::string_view, 5> kMagics{kFatbinMagic, ELFMAG, kPtxMagic, kBundleMagic,
                                                  kCompressedBundleMagic};

constexpr unsigned kMostFalseStarts = 256;  // Each may take a pass over the rest of the section.

bool is_host_elf(ByteView bytes) {
  return container::is_elf(bytes) && !container::is_cubin(bytes) && !is_code_object(bytes);
}

bool is_text(char c) { return (static_cast<unsigned char>(c) >= ' ' && c != 0x7f) || is_space(c); }

/// The state of the search through one host file.
struct Search {
  ExpansionBudget budget;
  const Progress& progress;
  std::vector<Image> images{};

  /// Returns the image's stored size.
  std::size_t add(Image image) {
    progress(image.stored.size());
    return images.emplace_back(std::move(image)).stored.size();
  }
};

/// Finds the magic numbers in a section, in order. It looks only a little ahead, so that the pages of a large image,
/// which the caller skips, are never read.
class MagicFinder {
 public:
  MagicFinder(ByteView data, const Progress& progress) : text_(as_text(data)), progress_(progress) {}

  /// The first match at or after `from`, which must not decrease between calls. The section's size if there is none.
  std::size_t next(std::size_t from) {
    for (; from < text_.size(); from = window_end_) {
      if (from >= window_end_) search_window(from);
      const auto found = std::lower_bound(found_.begin(), found_.end(), from);
      if (found != found_.end()) return *found;
    }
    return text_.size();
  }

 private:
  void search_window(std::size_t from) {
    constexpr std::size_t kWindow = 16384;
    window_end_ = std::min(text_.size(), from + kWindow);
    found_.clear();
    for (const std::string_view magic : kMagics) {
      const std::string_view window = text_.substr(0, window_end_ + magic.size() - 1);
      for (std::size_t at = from; (at = find_in(window, magic, at)) < window_end_; ++at) found_.push_back(at);
    }
    std::sort(found_.begin(), found_.end());
    progress_(window_end_ - from);
  }

  std::string_view text_;
  const Progress& progress_;
  std::size_t window_end_ = 0;
  std::vector<std::size_t> found_;
};

/// Collects the images of one section.
class SectionReader {
 public:
  SectionReader(ByteView data, Search& search) : data_(data), search_(search) {}

  void read_all() {
    for (std::size_t at = 0; at < data_.size();) at = data_[at] == 0 ? at + 1 : read_at(at);
  }

  void search() {
    MagicFinder magics(data_, search_.progress);
    for (std::size_t at = 0; (at = magics.next(at)) < data_.size();) at = searched_ = try_at(at);
  }

 private:
  /// Returns where the image ends.
  std::size_t read_at(std::size_t start) {
    const ByteView rest = data_.subspan(start);
    if (container::is_cubin(rest)) return start + search_.add(container::cubin_at(rest));
    if (ptx::looks_like_ptx(as_text(rest))) return start + search_.add(ptx_at(rest));
    if (is_code_object(rest)) return start + search_.add(code_object_at(rest));
    const auto collect = [this](const Image& image) { search_.add(image); };
    return is_bundle(rest) ? start + visit_bundle(rest, search_.budget, collect)
                           : container::visit_fatbin(data_, start, collect);
  }

  /// Returns where the search continues. The match may be false: code that checks for a magic number also contains it.
  std::size_t try_at(std::size_t magic) {
    const ByteView rest = data_.subspan(magic);
    if (as_text(rest).starts_with(kPtxMagic)) return try_ptx_around(magic);
    if (is_host_elf(rest)) return magic + 1;
    std::vector<Image>& images = search_.images;
    const std::size_t count = images.size();
    try {
      return read_at(magic);
    } catch (const Error&) {
      search_.budget.spend(0);  // Throws again if the error was the budget's.
      if (++false_starts_ > kMostFalseStarts)
        refuse("over {} things in one section start like GPU code, but are not", kMostFalseStarts);
      // What was walked is not searched again, or nested false starts would take quadratic time.
      const ByteView walked = images.size() > count ? images.back().stored : rest.first(1);
      images.resize(count);
      return static_cast<std::size_t>(walked.data() - data_.data()) + walked.size();
    }
  }

  /// PTX starts with the comments before its `.version`. Without a NUL after it, it ends with its last declaration.
  std::size_t try_ptx_around(std::size_t version) {
    const std::string_view text = as_text(data_);
    if (text_end_ <= version) {
      false_starts_in_text_ = 0;
      text_end_ =
          static_cast<std::size_t>(std::find_if_not(text.begin() + version, text.end(), is_text) - text.begin());
    }
    const std::size_t length = ptx::length_of_module(text.substr(version, text_end_ - version));
    if (length == 0) return ++false_starts_in_text_ < kMostFalseStarts ? version + 1 : text_end_;

    std::size_t start = version;
    while (start > searched_ && is_text(text[start - 1])) --start;
    const std::string_view module = text.substr(0, version + length);
    // What comes before it may happen to end in printable bytes.
    for (const std::size_t guess : {start, module.find("//", start), module.find("/*", start), version}) {
      if (guess > version || !ptx::looks_like_ptx(module.substr(guess))) continue;
      try {
        search_.add(ptx_at(as_bytes(module.substr(guess))));
        break;
      } catch (const Error&) {
        // A template with a placeholder for its target, for one, is not an image.
      }
    }
    return module.size();
  }

  ByteView data_;
  Search& search_;
  std::size_t searched_ = 0;
  std::size_t text_end_ = 0;
  unsigned false_starts_ = 0;
  unsigned false_starts_in_text_ = 0;
};

bool may_hold_images(const HostElf::Section& section) {
  return section.header.sh_type == SHT_PROGBITS && (section.header.sh_flags & (SHF_EXECINSTR | SHF_COMPRESSED)) == 0 &&
         !section.name.starts_with(".debug") && !section.name.starts_with(".eh_frame");
}

void add_elf_images(ByteView bytes, Search& search) {
  const HostElf file = read_host_elf(bytes);
  if (file.sections.empty()) return SectionReader(bytes, search).search();  // Stripped of its section table.
  for (const HostElf::Section& section : file.sections) {
    if (!may_hold_images(section)) continue;
    const std::size_t first = search.images.size();
    SectionReader reader(section.bytes, search);
    if (section.name == ".nv_fatbin" || section.name == kRelocatableSection || section.name == ".hip_fatbin") {
      in_context(section.name, [&] { reader.read_all(); });
    } else {
      reader.search();
    }
    for (Image& image : std::span(search.images).subspan(first)) image.section = section.name;
  }
}

void add_member_images(ByteView member, Search& search) {
  if (is_bundle(member)) return SectionReader(member, search).read_all();
  if (is_gpu_code(member)) return visit_images(member, [&](const Image& image) { search.add(image); });
  if (container::is_elf64_little_endian(member)) add_elf_images(member, search);
}

}  // namespace

bool is_host_file(ByteView file) { return container::is_archive(file) || is_host_elf(file); }

std::vector<Image> list_host_images(ByteView file, const std::string& path, const Progress& progress) {
  const Archive archive =
      container::is_archive(file) ? read_archive(file, path, progress) : Archive{{}, file.size(), nullptr};
  Search search{ExpansionBudget(archive.size), progress};
  if (!container::is_archive(file)) add_elf_images(file, search);
  for (const ArchiveMember& member : archive.members) {
    const std::size_t first = search.images.size();
    in_context(member.name, [&] { add_member_images(member.bytes, search); });
    progress(member.bytes.size());
    for (Image& image : std::span(search.images).subspan(first)) {
      image.member = member.name;
      image.owner = archive.files;
    }
  }
  ExpansionBudget(archive.size).spend(search.images);
  return std::move(search.images);
}

}  // namespace cubin::image
