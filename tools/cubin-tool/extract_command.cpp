#include "commands.hpp"

#include <filesystem>
#include <set>

#include "messages.hpp"
#include "report/terminal.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"
#include "support/parallel.hpp"

namespace cubin::tool {
namespace {

namespace fs = std::filesystem;
using report::NumberedImage;

/// "libcublas.3.sm_90.cubin". Only the architecture comes from the file's contents, and its form is checked.
std::string file_name(const std::string& input, const NumberedImage& numbered, image::Kind kind) {
  const auto& [number, image] = numbered;
  const std::string name = fs::path(input).filename();
  std::string architecture = image.architecture.text();
  std::replace(architecture.begin(), architecture.end(), ':', '_');  // Make cannot name a file that has one.
  return formatted("{}.{}.{}.{}", name.substr(0, std::min(name.find(".so."), name.rfind('.'))), number, architecture,
                   extension_of(kind));
}

void drop_unreadable(const std::string& input, std::vector<NumberedImage>& images) {
  const std::size_t count = std::erase_if(images, [](const NumberedImage& numbered) {
    return numbered.image.compression == image::Compression::obfuscated;
  });
  if (images.empty()) unsupported("{}: its LTO IR is stored in a form that only NVIDIA's tools read", input);
  if (count != 0) {
    print_warning(formatted("{}: left out {} of LTO IR, stored in a form that only NVIDIA's tools read", input,
                            counted(count, "image")));
  }
}

/// The same for a cubin and for the PTX beside it in its fatbin.
using CodeKey = std::pair<const std::uint8_t*, std::string>;

CodeKey key_of(const image::Image& image) { return {image.container.data(), image.architecture.text()}; }

std::set<CodeKey> keys_of_ptx(std::span<const NumberedImage> images) {
  std::set<CodeKey> keys;
  for (const auto& [number, image] : images) {
    if (image.kind == image::Kind::ptx) keys.insert(key_of(image));
  }
  return keys;
}

}  // namespace

ExitCode execute(const ExtractCommand& command) {
  const InputFile file(command.filter.path);
  std::vector<NumberedImage> images = command.filter.choose(file, /*by_kernel=*/true);
  drop_unreadable(file.path(), images);
  make_directories(command.directory);

  const std::set<CodeKey> with_ptx = keys_of_ptx(images);
  std::vector<std::string> lines(images.size());
  parallel_for(images.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const NumberedImage& numbered = images[index];
    const auto write = [&](image::Kind kind, const Bytes& bytes) {
      OutputFile out(fs::path(command.directory) / file_name(file.path(), numbered, kind));
      out.write(bytes);
      out.commit();
      lines[index] += out.path() + "\n";
    };
    write(numbered.image.kind, in_context(file.path(), [&] { return image::unpack(numbered.image); }));
    if (with_ptx.contains(key_of(numbered.image))) return;
    if (const Bytes ptx = image::ptx_inside(numbered.image); !ptx.empty()) write(image::Kind::ptx, ptx);
  });
  report::Terminal(stdout).write(report::printable(joined(lines, "")));
  return ExitCode::success;
}

}  // namespace cubin::tool
