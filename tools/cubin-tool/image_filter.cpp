#include "image_filter.hpp"

#include "container/architecture.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cubin::tool {

ArchitectureFilter::ArchitectureFilter(std::string_view option, std::string_view text)
    : text_(lowercase(text)), architecture_(image::parse_architecture(option, text_)) {}

bool ArchitectureFilter::accepts(const image::Image& image) const {
  if (architecture_.is_amd())
    return image.architecture == architecture_ || container::amd_processor(image.architecture.gfx) == text_;
  if (text_.starts_with("compute_") && image.kind != image::Kind::ptx) return false;
  return architecture_.suffix == image::Architecture::Suffix::none ? image.architecture.sm == architecture_.sm
                                                                   : image.architecture == architecture_;
}

std::vector<report::NumberedImage> ImageFilter::choose(const InputFile& file, bool by_kernel) const {
  std::vector<ArchitectureFilter> filters;
  for (const std::string& text : architectures) filters.emplace_back("--arch", text);
  const std::vector<image::Image> images = in_context(path, [&] { return image::list_images(file.bytes(), path); });

  std::vector<report::NumberedImage> chosen;
  for (std::size_t index = 0; index < images.size(); ++index) {
    const auto accepts = [&](const ArchitectureFilter& filter) { return filter.accepts(images[index]); };
    if (filters.empty() || std::any_of(filters.begin(), filters.end(), accepts))
      chosen.push_back({index + 1, images[index]});
  }
  if (chosen.empty()) {
    refuse("{}: there is no image for {}; it has {}", path, joined(architectures, " or "), image::describe_all(images));
  }
  if (!by_kernel || kernels.empty()) return chosen;

  parallel_for(chosen.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    if (contents_of(chosen[index].image).kernels.empty()) chosen[index].number = 0;
  });
  std::erase_if(chosen, [](const report::NumberedImage& image) { return image.number == 0; });
  if (chosen.empty()) refuse_kernels();
  return chosen;
}

image::Contents ImageFilter::contents_of(const image::Image& image) const {
  if (!image::is_readable(image.kind)) return {};
  image::Contents contents = in_context(path, [&] { return image::read_contents(image); });
  if (kernels.empty()) return contents;
  contents.globals.clear();
  std::erase_if(contents.kernels, [this](const image::Kernel& kernel) {
    return std::none_of(kernels.begin(), kernels.end(),
                        [&](const std::string& glob) { return image::matches_kernel_glob(glob, kernel.symbol); });
  });
  return contents;
}

void ImageFilter::refuse_kernels() const {
  refuse("{}: no kernel matches --kernel {}; `cubin-tool inspect` without it lists them", path,
         joined(kernels, " or "));
}

}  // namespace cubin::tool
