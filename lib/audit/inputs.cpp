#include "audit/inputs.hpp"

#include <algorithm>
#include <filesystem>

#include "audit/measure.hpp"
#include "audit/page_releaser.hpp"
#include "container/elf_file.hpp"
#include "container/formats.hpp"
#include "image/compression.hpp"
#include "image/host_file.hpp"
#include "support/glob.hpp"
#include "support/output_file.hpp"
#include "support/temporary_directory.hpp"
#include "zip/archive.hpp"

namespace cubin::audit {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::find(extensions.begin(), extensions.end(), path.extension().string()) != extensions.end();
}

bool is_named_as_wheel(const fs::path& path) { return has_extension(path, {".whl", ".zip"}); }
bool is_named_as_image(const fs::path& path) { return has_extension(path, {".cubin", ".fatbin", ".hsaco", ".ptx"}); }

/// By the first bytes of a file. CUDA has no 32-bit or big-endian hosts.
bool may_have_images(ByteView start) {
  return container::is_elf64_little_endian(start) || container::is_archive(start) || image::is_gpu_code(start);
}

/// Sorted, but with links last, so that libk.so.1 is known by that name and not as libk.so. As du and find do, it does
/// not follow links to folders.
std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::pair<bool, std::string>> found;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      std::error_code leads_nowhere;
      if (entry.is_regular_file(leads_nowhere)) found.emplace_back(entry.is_symlink(), entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot search all of the folder: {}", folder, error.code().message());
  }
  std::sort(found.begin(), found.end());
  std::vector<std::string> paths;
  paths.reserve(found.size());
  for (auto& [is_link, path] : found) paths.push_back(std::move(path));
  return paths;
}

/// Deflate can expand a thousand times. Real wheels expand only a few times.
void check_expansion(const zip::Archive& wheel, std::uint64_t wheel_size) {
  constexpr double kFreeBytes = 1 << 30;
  constexpr int kRatio = 100;
  double total = 0;
  for (const std::string& name : wheel.names()) total += static_cast<double>(wheel.size_of(name));
  if (total <= kFreeBytes + kRatio * static_cast<double>(wheel_size)) return;
  refuse("its {} bytes claim to hold {:.0f} when unzipped, but the limit is 1 GiB and {} times a zip's size",
         wheel_size, total, kRatio);
}

/// Empty if the member's first bytes show that it has no GPU code. A large one goes through a temporary file.
InputFile unzip(zip::Archive& wheel, const std::string& name, PageReleaser& wheel_pages) {
  constexpr std::uint64_t kMostInMemory = std::uint64_t{4} << 20;
  bool is_wanted = is_named_as_image(name);
  const auto look_at_start = [&](ByteView start) {
    is_wanted = may_have_images(start);
    return false;
  };
  if (!is_wanted) wheel.read(name, look_at_start);
  wheel_pages.pass(zip::Archive::kPieceBytes);
  if (!is_wanted) return {name, Bytes()};
  if (wheel.size_of(name) <= kMostInMemory) {
    wheel_pages.pass(wheel.size_of(name));
    return {name, wheel.read(name)};
  }
  const TemporaryDirectory directory;  // The mapping outlives the file's name.
  OutputFile copy(directory.path() / "member");
  wheel.read(name, [&](ByteView piece) {
    copy.write(piece);
    wheel_pages.pass(piece.size());
    return true;
  });
  copy.commit();
  return InputFile(copy.path());
}

std::vector<image::Image> images_in(const InputFile& file) {
  PageReleaser pages(file);
  return image::find_images(file.bytes(), file.path(), [&](std::uint64_t bytes) { pages.pass(bytes); });
}

class InputReader {
 public:
  InputReader(std::span<const std::string> excluded, Inventory& inventory)
      : excluded_(excluded), inventory_(inventory) {}

  void add_path(const std::string& path) {
    std::error_code unknown;  // Opening it reports that.
    const bool is_folder = fs::is_directory(path, unknown);
    if (!is_folder && is_excluded(path)) return;
    const bool has_added = is_folder ? add_folder(path) : add_once(path, [&] { add_named_file(InputFile(path)); });
    if (!has_added) inventory_.empty_inputs.push_back(path);
  }

  void add_named_file(const InputFile& file) {
    if (zip::is_zip(file.bytes()) || is_named_as_wheel(file.path())) return add_wheel(file);
    const std::vector<image::Image> images = in_context(file.path(), [&] {
      return image::is_host_file(file.bytes()) || image::is_gpu_code(file.bytes())
                 ? images_in(file)
                 : image::list_images(file.bytes());  // It says what the file is instead.
    });
    if (!images.empty()) measure(file, file.path(), images, inventory_);
  }

 private:
  /// Keeps the error that `add` may throw. Returns whether there is a new file or a new error.
  template <typename Add>
  bool attempt(const Add& add) {
    const std::size_t count = inventory_.files.size() + inventory_.errors.size();
    try {
      add();
    } catch (const Error& error) {
      inventory_.errors.push_back(error);
    }
    return inventory_.files.size() + inventory_.errors.size() != count;
  }

  /// The same, unless another path has led to this file already.
  template <typename Add>
  bool add_once(const std::string& path, const Add& add) {
    std::error_code error;
    const fs::path real_path = fs::canonical(path, error);
    const auto [outcome, is_new] = outcomes_.try_emplace(error ? fs::path(path) : real_path);
    if (is_new) outcome->second = attempt(add);
    return outcome->second;
  }

  [[nodiscard]] bool is_excluded(const std::string& path) const {
    return std::any_of(excluded_.begin(), excluded_.end(), [&](const std::string& glob) {
      return matches_glob(glob, path) || matches_glob("*/" + glob, path);
    });
  }

  bool add_folder(const std::string& folder) {
    std::vector<std::string> paths;
    bool has_added = attempt([&] { paths = files_under(folder); });
    for (const std::string& path : paths) {
      if (is_excluded(path)) continue;
      has_added |= add_once(path, [&] {
        const InputFile file(path);
        is_named_as_wheel(path) ? add_wheel(file) : add_found_file(file, path, nullptr);
      });
    }
    return has_added;
  }

  void add_wheel(const InputFile& file) {
    zip::Archive wheel = in_context(file.path(), [&] { return zip::Archive(file.bytes()); });
    in_context(file.path(), [&] { check_expansion(wheel, file.bytes().size()); });
    image::ExpansionBudget budget(file.bytes().size());  // A budget for each member would multiply the two limits.
    PageReleaser pages(file);
    for (const std::string& name : wheel.names()) {
      const std::string path = formatted("{}/{}", file.path(), name);
      if (is_excluded(path)) continue;
      if (is_named_as_wheel(name)) inventory_.warnings.push_back(path + ": a zip inside a zip is not opened");
      attempt([&] {
        const InputFile member = in_context(path, [&] { return unzip(wheel, name, pages); });
        if (member.text().starts_with(container::kThinArchiveMagic))
          refuse("{}: a thin archive refers to other files, and cannot be read inside a zip", path);
        add_found_file(member, path, &budget);
      });
      if (budget.is_spent()) return;
    }
  }

  /// Most files of a folder or a wheel are not GPU code, so that is no error.
  void add_found_file(const InputFile& file, const std::string& path, image::ExpansionBudget* budget) {
    if (!may_have_images(file.bytes())) {
      if (is_named_as_image(path)) inventory_.warnings.push_back(path + ": despite its name, this is not GPU code");
      return;
    }
    const std::vector<image::Image> images = in_context(path, [&] {
      std::vector<image::Image> found = images_in(file);
      if (budget != nullptr) in_context("in its zip", [&] { budget->spend(found); });
      return found;
    });
    if (!images.empty()) measure(file, path, images, inventory_);
  }

  std::span<const std::string> excluded_;
  Inventory& inventory_;
  std::map<fs::path, bool> outcomes_;  // By real path.
};

}  // namespace

Inventory read_inputs(std::span<const std::string> paths, std::span<const std::string> excluded) {
  Inventory inventory;
  InputReader reader(excluded, inventory);
  for (const std::string& path : paths) reader.add_path(path);
  return inventory;
}

Inventory read_input(const InputFile& input) {
  Inventory inventory;
  InputReader({}, inventory).add_named_file(input);
  return inventory;
}

}  // namespace cubin::audit
