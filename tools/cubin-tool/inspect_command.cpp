#include "commands.hpp"

#include "json/write.hpp"
#include "messages.hpp"
#include "support/parallel.hpp"

namespace cubin::tool {
namespace {

using report::NumberedImage;

/// What is printed for one image.
struct Entry {
  std::string text;  ///< Empty if it has none of the kernels that were asked for, or cannot be read.
  std::optional<Error> error;
};

Entry entry_for(const InspectCommand& command, const NumberedImage& image) {
  if (command.images_only) return {report::image_as_json(image, nullptr), {}};
  try {
    const image::Contents contents = command.filter.contents_of(image.image);
    if (contents.kernels.empty() && !command.filter.kernels.empty()) return {};
    return {command.json ? report::image_as_json(image, &contents) : report::contents_as_text(image, contents), {}};
  } catch (const Error& error) {
    return {"", error};
  }
}

void print_json(std::span<const Entry> entries, OutputFile& out) {
  JsonListWriter images(out, /*version=*/1, "images");
  for (const Entry& entry : entries) {
    if (!entry.text.empty()) images.add(entry.text);
  }
  images.finish();
}

void print_text(std::span<const Entry> entries, OutputFile& out) {
  std::string_view separator;
  for (const Entry& entry : entries) {
    if (entry.text.empty()) continue;
    out.write(std::exchange(separator, "\n"));
    out.write(entry.text);
  }
}

}  // namespace

ExitCode execute(const InspectCommand& command) {
  const InputFile file(command.filter.path);
  const std::vector<NumberedImage> images = command.filter.choose(file, /*by_kernel=*/command.images_only);
  OutputFile out("-");
  if (command.images_only && !command.json) {
    out.write(report::images_as_text(images));
    out.commit();
    return ExitCode::success;
  }

  std::vector<Entry> entries(images.size());
  parallel_for(images.size(), 1,
               [&](std::uint64_t index, std::uint64_t) { entries[index] = entry_for(command, images[index]); });
  const bool has_text =
      std::any_of(entries.begin(), entries.end(), [](const Entry& entry) { return !entry.text.empty(); });
  if (has_text) command.json ? print_json(entries, out) : print_text(entries, out);
  out.commit();

  // One damaged image does not hide the others.
  ExitCode code = ExitCode::success;
  for (const Entry& entry : entries) {
    if (!entry.error) continue;
    print_error(entry.error->what());
    if (code != ExitCode::invalid) code = exit_code_for(*entry.error);
  }
  if (!has_text && code == ExitCode::success) command.filter.refuse_kernels();
  return code;
}

}  // namespace cubin::tool
