#include "embed_requirements.hpp"

#include <set>

#include "audit/required_kernels.hpp"
#include "device/properties.hpp"
#include "image/signature.hpp"
#include "image_filter.hpp"
#include "messages.hpp"
#include "support/error.hpp"
#include "toolchain/loading.hpp"

namespace cubin::tool {
namespace {

using embed::Blob;
using image::Image;

std::vector<Image> images_of(const Blob& blob) {
  return in_context(blob.file.path(), [&] { return image::list_images(blob.file.bytes(), blob.file.path()); });
}

void check_architectures(const Blob& blob, std::span<const ArchitectureFilter> wanted,
                         std::vector<std::string>& unmet) {
  const std::vector<Image> images = images_of(blob);
  for (const ArchitectureFilter& filter : wanted) {
    const auto found =
        std::find_if(images.begin(), images.end(), [&](const Image& image) { return filter.accepts(image); });
    if (found != images.end()) {
      if (found->compression != image::Compression::obfuscated)
        in_context(blob.file.path(), [&] { image::unpack(*found); });  // Throws if it is damaged.
      continue;
    }
    unmet.push_back(formatted("{}: there is no image for {}; it has {}", blob.file.path(), filter.text(),
                              image::describe_all(images)));
  }
}

/// The symbols of the kernels in the inputs' images that `filter` accepts, or in all.
std::set<std::string> kernels_of(std::span<const Blob> blobs, const ArchitectureFilter* filter) {
  std::set<std::string> symbols;
  for (const Blob& blob : blobs) {
    for (const Image& image : images_of(blob)) {
      if (!image::is_readable(image.kind) || (filter != nullptr && !filter->accepts(image))) continue;
      for (image::Kernel& kernel : in_context(blob.file.path(), [&] { return image::read_contents(image); }).kernels)
        symbols.insert(std::move(kernel.symbol));
    }
  }
  return symbols;
}

/// Unlike `audit`, it does not see through nvcc's prefix for static kernels, since the launcher does not.
void check_kernels(std::span<const Blob> blobs, std::span<const std::string> wanted, const ArchitectureFilter* filter,
                   std::vector<std::string>& unmet) {
  const std::string place = blobs.size() == 1 ? blobs.front().file.path() : "in the inputs";
  const std::string architecture = filter != nullptr ? filter->text() : "";
  for (const std::string& message :
       audit::missing_kernels(wanted, kernels_of(blobs, filter), architecture, image::demangle))
    unmet.push_back(formatted("{}: {}", place, message));
}

/// The symbol of the image's first kernel that has one of the names, or without names of any kernel. An image without
/// kernels gives an empty one.
std::optional<std::string> first_required(const Image& image, std::span<const std::string> names) {
  const std::vector<image::Kernel> kernels = image::read_contents(image).kernels;
  if (names.empty()) return kernels.empty() ? "" : kernels.front().symbol;
  for (const std::string& name : names) {
    if (const auto found = image::find_kernels(kernels, name); !found.empty()) return found.front()->symbol;
  }
  return std::nullopt;
}

/// OptiX loads such PTX with its own compiler.
bool is_for_optix(const Image& image) {
  if (image.kind != image::Kind::ptx) return false;
  const Bytes ptx = image::unpack(image);
  return cubin::as_text(ptx).find(" _optix_") != std::string_view::npos;
}

/// Prints a warning if no driver would load the image, and adds to `notes` what could not be found out.
void warn_unless_loadable(const Image& image, const std::string& path, std::span<const std::string> kernels,
                          std::set<std::string>& notes) {
  if ((image.kind != image::Kind::cubin && image.kind != image::Kind::ptx) || is_for_optix(image)) return;
  const unsigned gpu_sm = device::reference_properties().architecture.sm;  // A new ptxas lacks the oldest targets.
  try {
    // All of a cubin's kernels are quickly checked.
    if (const std::optional<std::string> symbol = first_required(image, kernels))
      notes.insert(toolchain::check_loading(image, gpu_sm, image.kind == image::Kind::cubin ? "" : *symbol).note);
  } catch (const Shortage& shortage) {
    notes.insert(formatted("PTX was not assembled: {}", shortage.what()));
  } catch (const Error& error) {
    print_warning(formatted("{}: its {} cannot load as it is: {}", path, describe(image), error.what()));
  }
}

void warn_of_unloadable(std::span<const Blob> blobs, std::span<const ArchitectureFilter> filters,
                        std::span<const std::string> kernels) {
  std::set<std::string> notes;
  for (const Blob& blob : blobs) {
    for (const Image& image : images_of(blob)) {
      const auto accepts = [&](const ArchitectureFilter& filter) { return filter.accepts(image); };
      if (filters.empty() || std::ranges::any_of(filters, accepts))
        warn_unless_loadable(image, blob.file.path(), kernels, notes);
    }
  }
  notes.erase("");
  std::ranges::for_each(notes, print_note);
}

void warn_unless_exists(const ArchitectureFilter& filter) {
  try {
    toolchain::check_exists(filter.architecture());
  } catch (const Error& error) {
    print_warning(formatted("--require-arch: {}", error.what()));
  }
}

}  // namespace

bool check_requirements(std::span<const Blob> blobs, std::span<const std::string> architectures,
                        std::span<const std::string> kernels) {
  if (architectures.empty() && kernels.empty()) return true;
  const std::vector<ArchitectureFilter> filters = parse_filters("--require-arch", architectures);
  std::ranges::for_each(filters, warn_unless_exists);

  std::vector<std::string> unmet;
  for (const Blob& blob : blobs) check_architectures(blob, filters, unmet);
  if (unmet.empty() && !kernels.empty()) {
    if (filters.empty()) check_kernels(blobs, kernels, nullptr, unmet);
    for (const ArchitectureFilter& filter : filters) check_kernels(blobs, kernels, &filter, unmet);
  }
  std::ranges::for_each(unmet, print_error);
  if (unmet.empty()) warn_of_unloadable(blobs, filters, kernels);
  return unmet.empty();
}

}  // namespace cubin::tool
