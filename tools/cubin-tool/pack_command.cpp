#include "commands.hpp"

#include "image/fatbin_writer.hpp"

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

}  // namespace

ExitCode execute(const PackCommand& command) {
  check_outputs({command.output}, command.inputs);
  std::vector<InputFile> files;
  std::vector<image::PackInput> inputs;
  for (const std::string& path : command.inputs) {
    const InputFile& file = files.emplace_back(path);
    for (image::Image& image : in_context(path, [&] { return image::list_images(file.bytes(), path); }))
      inputs.push_back({path, std::move(image)});
  }
  if (!command.architectures.empty()) prune(inputs, command.architectures);
  OutputFile out(command.output);
  image::write_fatbin(inputs, command.compression, out);
  out.commit();
  return ExitCode::success;
}

}  // namespace cubin::tool
