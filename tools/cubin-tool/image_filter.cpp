#include "image_filter.hpp"

#include "container/architecture.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "zip/archive.hpp"

namespace cubin::tool {

ArchitectureFilter::ArchitectureFilter(std::string_view option, std::string_view text) : text_(lowercase(text)) {
  std::string_view name = text_;
  if (name.starts_with("compute_") || name.ends_with("-virtual")) kind_ = image::Kind::ptx;
  if (name.ends_with("-real")) kind_ = image::Kind::cubin;
  const bool is_cmakes = kind_ && is_digit(name.front());
  architecture_ = image::parse_architecture(option, is_cmakes ? name.substr(0, name.rfind('-')) : text);
}

bool ArchitectureFilter::accepts(const image::Image& image) const {
  using enum image::Architecture::Suffix;
  if (architecture_.is_amd())
    return image.architecture == architecture_ || container::amd_processor(image.architecture.gfx) == text_;
  if (image.architecture.sm != architecture_.sm || image.kind != kind_.value_or(image.kind)) return false;
  // A cubin does not record `f`; only a fatbin does.
  const bool may_be_for_family =
      image.kind == image::Kind::cubin && image.is_bare() && image.architecture.suffix == none;
  return architecture_.suffix == none || architecture_.suffix == image.architecture.suffix ||
         (architecture_.suffix == family && may_be_for_family);
}

std::vector<ArchitectureFilter> parse_filters(std::string_view option, std::span<const std::string> lists) {
  std::vector<ArchitectureFilter> filters;
  for (const std::string& list : lists) {
    for (const std::string& text : split(list, ';')) filters.emplace_back(option, text);
  }
  return filters;
}

std::vector<report::NumberedImage> ImageFilter::choose(const InputFile& file, bool by_kernel) const {
  const std::vector<ArchitectureFilter> filters = parse_filters("--arch", architectures);
  if (zip::is_zip(file.bytes()))
    refuse("{}: this is a zip or a wheel; unzip it, or give it to `cubin-tool audit`", path);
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
