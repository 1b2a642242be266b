#include "commands.hpp"

#include <set>

#include "image/fatbin_writer.hpp"
#include "image/host_file.hpp"
#include "messages.hpp"

namespace cubin::tool {
namespace {

/// Refuses an architecture that selects nothing: the fatbin would silently lack it.
void prune(std::vector<image::PackInput>& inputs, std::span<const std::string> architectures) {
  std::vector<image::Image> images;
  images.reserve(inputs.size());
  for (const image::PackInput& input : inputs) images.push_back(input.image);
  const std::vector<ArchitectureFilter> filters = parse_filters("--arch", architectures);
  for (const ArchitectureFilter& filter : filters) {
    if (std::none_of(images.begin(), images.end(), [&](const image::Image& image) { return filter.accepts(image); }))
      refuse("there is no image for {}; the inputs have {}", filter.text(), image::describe_all(images));
  }
  std::erase_if(inputs, [&](const image::PackInput& input) {
    return std::none_of(filters.begin(), filters.end(),
                        [&](const ArchitectureFilter& filter) { return filter.accepts(input.image); });
  });
}

bool is_empty_cubin(const image::Image& image) {
  if (image.kind != image::Kind::cubin || image.compression == image::Compression::obfuscated) return false;
  const image::Contents contents = image::read_contents(image);
  return contents.kernels.empty() && contents.globals.empty() && contents.code_bytes == 0;
}

/// Linking adds a fatbin of empty cubins. It would clash with the real one, or be loaded in its place.
void drop_stubs(std::vector<image::Image>& images) {
  if (images.front().container.data() == images.back().container.data()) return;
  std::set<const std::uint8_t*> with_contents;
  for (const image::Image& image : images) {
    if (!is_empty_cubin(image)) with_contents.insert(image.container.data());
  }
  if (with_contents.empty()) return;
  std::erase_if(images, [&](const image::Image& image) { return !with_contents.contains(image.container.data()); });
}

std::vector<image::Image> images_to_pack(const InputFile& file) {
  std::vector<image::Image> images = image::list_images(file.bytes(), file.path());
  if (image::is_host_file(file.bytes())) drop_stubs(images);
  return images;
}

/// nvprune writes what it reads, so its users may expect an object.
void check_is_for_fatbin(const std::string& output) {
  for (const std::string_view extension : {".o", ".a", ".so", ".cubin", ".ptx", ".hsaco"}) {
    if (output.ends_with(extension))
      refuse("{}: pack writes a fatbin, not a {} file; `embed` makes an object of it, and `extract` writes out images",
             output, extension);
  }
}

/// Inputs that share no kernel are most likely parts of a program, and not alternatives.
void warn_of_unrelated(std::span<const image::PackInput> inputs) {
  if (inputs.front().image.container.data() == inputs.back().image.container.data()) return;
  const image::PackInput* first = nullptr;
  std::set<std::string> seen;
  for (const image::PackInput& input : inputs) {
    if (!is_readable(input.image.kind) || input.image.compression == image::Compression::obfuscated) continue;
    const image::Contents contents = in_context(input.origin, [&] { return image::read_contents(input.image); });
    if (contents.kernels.empty()) continue;
    bool is_related = first == nullptr;
    for (const image::Kernel& kernel : contents.kernels) is_related |= !seen.insert(kernel.symbol).second;
    if (first == nullptr) first = &input;
    if (is_related) continue;
    return print_warning(formatted("the {} of {} shares no kernel with the {} of {}; a driver loads only one image",
                                   describe(input.image), input.origin, describe(first->image), first->origin));
  }
}

}  // namespace

ExitCode execute(const PackCommand& command) {
  check_outputs({command.output}, command.inputs);
  check_is_for_fatbin(command.output);
  std::vector<InputFile> files;
  std::vector<image::PackInput> inputs;
  for (const std::string& path : command.inputs) {
    const InputFile& file = files.emplace_back(path);
    for (image::Image& image : in_context(path, [&] { return images_to_pack(file); }))
      inputs.push_back({path, std::move(image)});
  }
  if (!command.architectures.empty()) prune(inputs, command.architectures);
  OutputFile out(command.output);
  image::write_fatbin(inputs, command.compression, out);
  warn_of_unrelated(inputs);
  out.commit();
  return ExitCode::success;
}

}  // namespace cubin::tool
