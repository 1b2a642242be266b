#include "embed_command.hpp"

#include <filesystem>

#include "embed/header_writer.hpp"
#include "embed/object_writer.hpp"
#include "image/image.hpp"
#include "support/error.hpp"

namespace cubin::tool {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { object, header };

Format format_of(const EmbedCommand& command) {
  if (command.format == "object") return Format::object;
  if (command.format == "header") return Format::header;
  if (!command.format.empty()) refuse("--format is object or header, not `{}`", command.format);
  const std::string extension = fs::path(command.output).extension();
  if (extension == ".o") return Format::object;
  if (extension == ".h" || extension == ".hpp" || extension == ".cuh") return Format::header;
  refuse("{}: the extension names no format; use .o, .h or .hpp, or give --format", command.output);
}

void check_image(const InputFile& file) {
  try {
    image::list_images(file.bytes());
  } catch (const Error& error) {
    refuse("{}: {} (--raw embeds any bytes)", file.path(), error.what());
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing) ||
         fs::absolute(a, missing).lexically_normal() == fs::absolute(b, missing).lexically_normal();
}

void check_not_an_input(const std::string& output, std::span<const embed::Blob> blobs) {
  std::error_code missing;
  if (!fs::is_regular_file(output, missing)) return;
  for (const embed::Blob& blob : blobs) {
    if (fs::equivalent(output, blob.file.path(), missing))
      refuse("{}: this is an input, and would be overwritten", output);
  }
}

}  // namespace

ExitCode execute(const EmbedCommand& command) {
  const Format format = format_of(command);
  const bool declares = !command.declarations.empty();
  if (declares && format != Format::object)
    refuse("--declarations goes with an object; a header declares its own symbols");
  if (declares && is_same_file(command.output, command.declarations))
    refuse("{}: this is named as both outputs", command.output);

  const std::vector<embed::Blob> blobs = embed::open_blobs(command.inputs);
  for (const embed::Blob& blob : blobs) {
    if (!command.raw) check_image(blob.file);
  }
  check_not_an_input(command.output, blobs);
  check_not_an_input(command.declarations, blobs);

  OutputFile output(command.output);
  if (format == Format::object) {
    write_object(blobs, command.target.empty() ? embed::host_target() : embed::parse_target(command.target), output);
  } else {
    write_header(blobs, output);
  }
  output.finish();
  if (declares) {
    OutputFile declarations(command.declarations);
    write_declarations(blobs, declarations);
    declarations.commit();
  }
  output.commit();
  return ExitCode::success;
}

}  // namespace cubin::tool
