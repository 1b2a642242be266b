#include "commands.hpp"

#include <filesystem>
#include <list>

#include "container/cubin_file.hpp"
#include "embed/object_writer.hpp"
#include "embed_requirements.hpp"
#include "image/code_object.hpp"
#include "image/compression.hpp"
#include "messages.hpp"
#include "report/terminal.hpp"
#include "support/depfile.hpp"
#include "support/parallel.hpp"

namespace cubin::tool {
namespace {

using embed::Blob;
using image::Image;
using Format = EmbedCommand::Format;

constexpr std::uint64_t kMinParallelBytes = std::uint64_t{1} << 20;

Format format_of(const EmbedCommand& command) {
  using enum EmbedCommand::Format;
  if (command.format) return *command.format;
  const std::string extension = std::filesystem::path(command.output).extension();
  if (extension == ".h" || extension == ".hpp" || extension == ".hh" || extension == ".cuh") return header;
  if (extension == ".c" || extension == ".cpp" || extension == ".cc" || extension == ".cu") return source;
  if (extension == ".o" || !command.merge.empty()) return object;
  refuse("{}: the extension names no format; use .o, .h, .hpp, .c or .cpp, or give --format", command.output);
}

void check_combination(const EmbedCommand& command, Format format) {
  if (command.inputs.empty() && command.tvm_cubin.empty())
    refuse("there is no input to embed; see `cubin-tool embed --help`");
  if (!command.declarations.empty() && format == Format::header) {
    refuse("--declarations goes with an object or a source file; a header declares its own symbols");
  }
  if (command.style && format == Format::object) refuse("--style goes with a header or a source file");
  if (!command.merge.empty() && format != Format::object) refuse("--merge writes an object, not C");
  const embed::Visibility visibility = command.placement.visibility;
  if (visibility != embed::Visibility::hidden && (format == Format::header || !command.merge.empty())) {
    refuse("--visibility {}: the symbols of a header or a merged object are local to it",
           visibility == embed::Visibility::protect ? "protected" : "default");
  }
}

std::vector<Blob> open_inputs(const EmbedCommand& command) {
  std::vector<std::string> inputs = command.inputs;
  if (!command.tvm_cubin.empty()) inputs.push_back(formatted("{}={}", command.tvm_name, command.tvm_cubin));
  embed::Naming naming = command.naming;
  naming.scheme = command.scheme.value_or(command.tvm_cubin.empty() ? embed::Scheme::plain : embed::Scheme::tvm_ffi);
  return embed::open_blobs(inputs, naming);
}

/// Makes only the checks that need no more decompression than finding the image did.
void check_image(const Image& image) {
  if (image.kind == image::Kind::amdgpu)
    image::check_code_object(image::Decompressed(image).bytes(), image.architecture);
  const bool is_plain_cubin = image.kind == image::Kind::cubin && image.compression == image::Compression::none;
  if (is_plain_cubin && !container::is_cubin(image.stored)) refuse("damaged: its {} is not one", describe(image));
}

/// Throws if a file is not GPU code, or is truncated.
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

/// The object to merge into is left out if it is also the output: that is how one merges in place.
std::vector<std::string> prerequisites_of(const EmbedCommand& command, std::span<const Blob> blobs) {
  std::vector<std::string> paths;
  for (const Blob& blob : blobs) paths.push_back(blob.file.path());
  if (!command.merge.empty() && !is_same_file(command.merge, command.output)) paths.push_back(command.merge);
  paths.insert(paths.end(), command.response_files.begin(), command.response_files.end());
  return paths;
}

void write_output(const EmbedCommand& command, Format format, const std::optional<embed::Target>& target,
                  std::span<const Blob> blobs, OutputFile& out) {
  const embed::Style style = command.style.value_or(embed::Style::string);
  if (format == Format::header) return write_header(blobs, command.placement, style, out);
  if (format == Format::source) return write_source(blobs, command.placement, style, out);
  if (command.merge.empty()) {
    write_object(blobs, command.placement, target ? *target : embed::host_target(), out);
  } else {
    write_merged(blobs, command.placement, InputFile(command.merge), target, out);
  }
  if (const auto advice = embed::advice_on_size(blobs)) print_warning(formatted("{}: {}", command.output, *advice));
}

}  // namespace

ExitCode execute(const EmbedCommand& command) {
  const Format format = format_of(command);
  std::optional<embed::Target> target;
  if (!command.target.empty() && format != Format::header) target = embed::parse_target(command.target);
  check_combination(command, format);
  const std::vector<Blob> blobs = open_inputs(command);
  const std::vector<std::string> prerequisites = prerequisites_of(command, blobs);
  check_outputs({command.output, command.declarations, command.depfile}, prerequisites);
  if (!check_requirements(blobs, command.required_architectures, command.required_kernels))
    return ExitCode::check_failed;

  const std::filesystem::path directory = std::filesystem::path(command.output).parent_path();
  if (!command.tvm_cubin.empty() && !directory.empty()) make_directories(directory);  // As tvm-ffi's own tool does.

  // The main output is replaced last, so that a build which stops in between still finds it out of date.
  std::list<OutputFile> outputs;
  OutputFile& out = outputs.emplace_front(command.output);
  const auto check = [&] {
    if (!command.raw) check_images(blobs);
  };
  const auto write = [&] { write_output(command, format, target, blobs, out); };
  // The output appears only when it is committed, so the inputs can be checked while it is being written.
  if (out.is_replacing() && embed::total_bytes(blobs) / blobs.size() > kMinParallelBytes) {
    parallel_for(2, 1, [&](std::uint64_t job, std::uint64_t) { job == 0 ? check() : write(); });
  } else {
    check();
    write();
  }
  if (!command.declarations.empty())
    write_declarations(blobs, command.placement, format == Format::source, outputs.emplace_front(command.declarations));
  if (!command.depfile.empty())
    outputs.emplace_front(command.depfile).write(dependency_rule(command.output, prerequisites));
  commit_all(outputs);

  for (const Blob& blob : std::span(blobs).first(command.verbose ? blobs.size() : 0)) {
    report::Terminal(stderr).write(report::printable(
        formatted("{}: {} as {}\n", blob.file.path(), counted(blob.byte_count(), "byte"), blob.start.name)));
  }
  return ExitCode::success;
}

}  // namespace cubin::tool
