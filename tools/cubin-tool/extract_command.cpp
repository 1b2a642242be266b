#include "commands.hpp"

#include <filesystem>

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

/// Returns the PTX that is stored inside the cubin, unless it is also an image of its own.
Bytes only_ptx_of(const image::Image& cubin, const std::vector<NumberedImage>& images) {
  const bool is_beside = std::any_of(images.begin(), images.end(), [&](const NumberedImage& other) {
    return other.image.kind == image::Kind::ptx && other.image.container.data() == cubin.container.data() &&
           other.image.architecture == cubin.architecture;
  });
  return is_beside ? Bytes() : image::ptx_inside(cubin);
}

}  // namespace

ExitCode execute(const ExtractCommand& command) {
  const InputFile file(command.filter.path);
  std::vector<NumberedImage> images = command.filter.choose(file, /*by_kernel=*/true);
  drop_unreadable(file.path(), images);
  make_directories(command.directory);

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
    if (const Bytes ptx = only_ptx_of(numbered.image, images); !ptx.empty()) write(image::Kind::ptx, ptx);
  });
  report::Terminal(stdout).write(report::printable(joined(lines, "")));
  return ExitCode::success;
}

}  // namespace cubin::tool
