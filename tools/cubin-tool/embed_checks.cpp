#include "embed_checks.hpp"

#include <set>

#include "container/cubin_file.hpp"
#include "diagnostic/suggestion.hpp"
#include "image/code_object.hpp"
#include "image/compression.hpp"
#include "image/kernel_search.hpp"
#include "image_filter.hpp"
#include "support/error.hpp"

namespace cubin::tool {
namespace {

using embed::Blob;
using image::Image;

std::vector<Image> images_of(const Blob& blob) {
  return in_context(blob.file.path(), [&] { return image::list_images(blob.file.bytes()); });
}

/// Makes only the checks that need no more decompression than finding the image did.
void check_image(const Image& image) {
  if (image.kind == image::Kind::amdgpu)
    image::check_code_object(image::Decompressed(image).bytes(), image.architecture);
  const bool is_plain_cubin = image.kind == image::Kind::cubin && image.compression == image::Compression::none;
  if (is_plain_cubin && !container::is_cubin(image.stored)) refuse("damaged: its {} is not one", describe(image));
}

void check_architectures(const Blob& blob, std::span<const ArchitectureFilter> wanted,
                         std::vector<std::string>& unmet) {
  const std::vector<Image> images = images_of(blob);
  for (const ArchitectureFilter& filter : wanted) {
    const auto found =
        std::find_if(images.begin(), images.end(), [&](const Image& image) { return filter.accepts(image); });
    if (found != images.end()) {
      if (found->kind != image::Kind::lto)
        in_context(blob.file.path(), [&] { image::unpack(*found); });  // Throws if it is damaged.
      continue;
    }
    unmet.push_back(formatted("{}: there is no image for {}; it has {}", blob.file.path(), filter.text(),
                              image::describe_all(images)));
  }
}

/// The kernels of the inputs' images that `filter` accepts, or of all.
std::vector<image::Kernel> kernels_of(std::span<const Blob> blobs, const ArchitectureFilter* filter) {
  std::vector<image::Kernel> kernels;
  std::set<std::string> seen;
  for (const Blob& blob : blobs) {
    for (const Image& image : images_of(blob)) {
      if (image.kind == image::Kind::lto || (filter != nullptr && !filter->accepts(image))) continue;
      for (image::Kernel& kernel : in_context(blob.file.path(), [&] { return image::read_contents(image); }).kernels) {
        if (seen.insert(kernel.symbol).second) kernels.push_back(std::move(kernel));
      }
    }
  }
  return kernels;
}

void check_kernels(std::span<const Blob> blobs, std::span<const std::string> wanted, const ArchitectureFilter* filter,
                   std::vector<std::string>& unmet) {
  constexpr std::size_t kMaxListed = 20;
  const std::vector<image::Kernel> kernels = kernels_of(blobs, filter);
  for (const std::string& name : wanted) {
    if (!image::find_kernels(kernels, name).empty()) continue;
    std::set<std::string> distinct;
    for (const image::Kernel& kernel : kernels) distinct.insert(image::demangle(kernel.symbol).name);
    const std::vector<std::string> names(distinct.begin(), distinct.end());
    const bool is_helpful = names.size() <= kMaxListed || closest_name(name, names);
    unmet.push_back(formatted(
        "{}: there is no kernel `{}`{}{}", blobs.size() == 1 ? blobs.front().file.path() : "in the inputs", name,
        filter != nullptr ? " for " + filter->text() : "", is_helpful ? suggestion(name, names, "kernels") : ""));
  }
}

}  // namespace

void check_images(std::span<const Blob> blobs) {
  constexpr std::uint64_t kReleaseBytes = std::uint64_t{4} << 20;
  for (const Blob& blob : blobs) {
    std::uint64_t passed = 0;
    try {
      image::visit_images(blob.file.bytes(), [&](const Image& image) {
        check_image(image);
        passed += image.stored.size();
        if (passed >= kReleaseBytes && std::exchange(passed, 0) != 0) blob.file.release_pages();
      });
    } catch (const Error& error) {
      refuse("{}: {} (--raw embeds any bytes)", blob.file.path(), error.what());
    }
    blob.file.release_pages();
  }
}

std::vector<std::string> unmet_requirements(std::span<const Blob> blobs, const Requirements& requirements) {
  std::vector<ArchitectureFilter> filters;
  for (const std::string& text : requirements.architectures) filters.emplace_back("--require-arch", text);

  std::vector<std::string> unmet;
  if (!filters.empty()) {
    for (const Blob& blob : blobs) check_architectures(blob, filters, unmet);
  }
  if (!unmet.empty() || requirements.kernels.empty()) return unmet;
  if (filters.empty()) check_kernels(blobs, requirements.kernels, nullptr, unmet);
  for (const ArchitectureFilter& filter : filters) check_kernels(blobs, requirements.kernels, &filter, unmet);
  return unmet;
}

}  // namespace cubin::tool
