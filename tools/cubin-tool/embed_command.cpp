#include "embed_command.hpp"

#include <filesystem>
#include <list>

#include "arguments.hpp"
#include "depfile_output.hpp"
#include "embed/object_writer.hpp"
#include "embed/source_writer.hpp"
#include "messages.hpp"
#include "report/terminal.hpp"
#include "support/depfile.hpp"
#include "support/parallel.hpp"

namespace cubin::tool {
namespace {

using embed::Blob;

constexpr std::uint64_t kWorthAThreadBytes = std::uint64_t{1} << 20;

enum class Format : std::uint8_t { object, header, source };

/// The options, understood.
struct Request {
  Format format = Format::object;
  embed::Style style = embed::Style::string;
  embed::Placement placement;
  embed::Naming naming;
  std::optional<embed::Target> target;
  std::vector<std::string> inputs;
};

Format format_of(const EmbedCommand& command) {
  using enum Format;
  if (!command.format.empty()) {
    return choice_of<Format>("--format", command.format, {{"object", object}, {"header", header}, {"source", source}});
  }
  const std::string extension = std::filesystem::path(command.output).extension();
  if (extension == ".h" || extension == ".hpp" || extension == ".hh" || extension == ".cuh") return header;
  if (extension == ".c" || extension == ".cpp" || extension == ".cc" || extension == ".cu") return source;
  if (extension == ".o" || !command.merge.empty()) return object;
  refuse("{}: the extension names no format; use .o, .h, .hpp, .c or .cpp, or give --format", command.output);
}

embed::Placement placement_of(const EmbedCommand& command) {
  embed::Placement placement{.section = command.section};
  if (!command.section.empty()) in_context("--section", [&] { embed::check_section_name(command.section); });
  if (!command.alignment.empty()) {
    placement.alignment = in_context("--align", [&] { return embed::parse_alignment(command.alignment); });
  }
  if (!command.visibility.empty()) placement.visibility = visibility_named("--visibility", command.visibility);
  return placement;
}

embed::Naming naming_of(const EmbedCommand& command) {
  using enum embed::Scheme;
  using enum embed::SizeType;
  embed::Naming naming{.scheme = command.tvm_cubin.empty() ? plain : tvm_ffi, .renames = command.renames};
  if (!command.symbols.empty()) {
    naming.scheme = choice_of<embed::Scheme>("--symbols", command.symbols,
                                             {{"plain", plain}, {"objcopy", objcopy}, {"tvm-ffi", tvm_ffi}});
  }
  if (!command.size_type.empty()) {
    naming.size_type = choice_of<embed::SizeType>("--size-type", command.size_type,
                                                  {{"u64", u64}, {"u32", u32}, {"absolute", absolute}, {"none", none}});
  }
  return naming;
}

void check_combination(const EmbedCommand& command, const Request& request) {
  if (request.inputs.empty()) refuse("there is no input to embed; see `cubin-tool embed --help`");
  if (!command.declarations.empty() && request.format == Format::header) {
    refuse("--declarations goes with an object or a source file; a header declares its own symbols");
  }
  if (!command.style.empty() && request.format == Format::object) refuse("--style goes with a header or a source file");
  if (!command.merge.empty() && request.format != Format::object) refuse("--merge writes an object, not C");
  if (request.placement.visibility != embed::Visibility::hidden &&
      (request.format == Format::header || !command.merge.empty())) {
    refuse("--visibility {}: the symbols of a header or a merged object are local to it", command.visibility);
  }
}

Request understand(const EmbedCommand& command) {
  using Style = embed::Style;
  Request request{.format = format_of(command),
                  .placement = placement_of(command),
                  .naming = naming_of(command),
                  .target = {},
                  .inputs = command.inputs};
  if (!command.style.empty()) {
    request.style = choice_of<Style>("--style", command.style,
                                     {{"string", Style::string}, {"bytes", Style::bytes}, {"embed", Style::embed}});
  }
  if (!command.target.empty() && request.format != Format::header) request.target = embed::parse_target(command.target);
  if (!command.tvm_cubin.empty()) request.inputs.push_back(formatted("{}={}", command.tvm_name, command.tvm_cubin));
  check_combination(command, request);
  return request;
}

/// The object to merge into is left out if it is also the output: that is how one merges in place.
std::vector<std::string> prerequisites_of(const EmbedCommand& command, std::span<const Blob> blobs) {
  std::vector<std::string> paths;
  for (const Blob& blob : blobs) paths.push_back(blob.file.path());
  if (!command.merge.empty() && !is_same_file(command.merge, command.output)) paths.push_back(command.merge);
  paths.insert(paths.end(), command.response_files.begin(), command.response_files.end());
  return paths;
}

void write_output(const EmbedCommand& command, const Request& request, std::span<const Blob> blobs, OutputFile& out) {
  if (request.format == Format::header) return write_header(blobs, request.placement, request.style, out);
  if (request.format == Format::source) return write_source(blobs, request.placement, request.style, out);
  if (command.merge.empty()) {
    write_object(blobs, request.placement, request.target ? *request.target : embed::host_target(), out);
  } else {
    write_merged(blobs, request.placement, InputFile(command.merge), request.target, out);
  }
  if (const auto advice = embed::advice_on_size(blobs)) print_warning(formatted("{}: {}", command.output, *advice));
}

}  // namespace

ExitCode execute(const EmbedCommand& command) {
  const Request request = understand(command);
  const std::vector<Blob> blobs = embed::open_blobs(request.inputs, request.naming);
  const std::vector<std::string> prerequisites = prerequisites_of(command, blobs);
  check_outputs({command.output, command.declarations, command.depfile}, prerequisites);
  if (const std::vector<std::string> unmet = unmet_requirements(blobs, command.requirements); !unmet.empty()) {
    for (const std::string& message : unmet) print_error(message);
    return ExitCode::check_failed;
  }

  const std::filesystem::path directory = std::filesystem::path(command.output).parent_path();
  if (!command.tvm_cubin.empty() && !directory.empty()) make_directories(directory);  // As tvm-ffi's own tool does.

  // The main output is replaced last, so that a build which stops in between still finds it out of date.
  std::list<OutputFile> outputs;
  OutputFile& out = outputs.emplace_front(command.output);
  const auto check = [&] {
    if (!command.raw) check_images(blobs);
  };
  const auto write = [&] { write_output(command, request, blobs, out); };
  // A file shows only once it is committed, so its inputs can be checked while it is written.
  if (out.is_replacing() && embed::total_bytes(blobs) / blobs.size() > kWorthAThreadBytes) {
    parallel_for(2, 1, [&](std::uint64_t job, std::uint64_t) { job == 0 ? check() : write(); });
  } else {
    check();
    write();
  }
  if (!command.declarations.empty())
    write_declarations(blobs, request.placement, request.format == Format::source,
                       outputs.emplace_front(command.declarations));
  if (!command.depfile.empty()) {
    const std::string rule = dependency_rule(command.output, prerequisites);
    write_depfile(rule, outputs.emplace_front(command.depfile));
  }
  commit_all(outputs);

  for (const Blob& blob : std::span(blobs).first(command.verbose ? blobs.size() : 0)) {
    report::Terminal(stderr).write(report::printable(
        formatted("{}: {} as {}\n", blob.file.path(), counted(blob.byte_count(), "byte"), blob.start.name)));
  }
  return ExitCode::success;
}

}  // namespace cubin::tool
