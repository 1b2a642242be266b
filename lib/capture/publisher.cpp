#include "capture/publisher.hpp"

#include "capture/spec_text.hpp"
#include "image/signature.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace cubin::capture {
namespace {

namespace fs = std::filesystem;

/// The kernel's own name, without namespaces and template arguments.
std::string stem_of(const record::Record& record) {
  constexpr std::size_t kMaxLength = 80;
  if (record.is_graph) return "graph";
  std::string name(image::without_template_arguments(image::demangle(record.symbol).name));
  name = name.substr(name.rfind(':') + 1, kMaxLength);
  std::ranges::replace_if(name, std::not_fn(is_identifier_part), '_');
  return name.empty() ? "kernel" : name;
}

/// A link takes no time or room, but not every pair of folders allows one.
void link_or_copy(const std::string& source, const fs::path& destination) {
  make_directories(destination.parent_path());
  std::error_code failure;
  fs::create_hard_link(source, destination, failure);
  if (!failure || failure == std::errc::file_exists) return;
  OutputFile copy(destination);
  copy.copy(InputFile(source));
  copy.commit();
}

}  // namespace

std::string publish(const Verdict& verdict, const fs::path& directory) {
  const record::Record& record = verdict.draft.recorded->record;
  const std::string description =
      formatted("Captured on {}: {}. Replayed as {}{}{}.", record.gpu, describe(record), name_of(verdict.kind),
                verdict.details.empty() ? "" : ": ", verdict.details);
  const std::string text =
      spec_text(verdict.draft, description, [&](const std::string& path, std::string_view extension) {
        const fs::path name = fs::path(extension == ".bin" ? "data" : "modules") / fs::path(path).filename() +=
            extension;
        link_or_copy(path, directory / name);
        return name.string();
      });

  const std::string_view extension = verdict.kind == Verdict::Kind::not_replayable ? "unverified" : "json";
  for (unsigned number = 1;; ++number) {
    const std::string suffix = number > 1 ? formatted("-{}", number) : "";
    std::string path = directory / formatted("{}{}.{}", stem_of(record), suffix, extension);
    if (path_exists(path) && (!fs::is_regular_file(path) || InputFile(path).text() != text)) continue;
    write_file(path, text);
    return path;
  }
}

std::string describe(const record::Record& record) {
  return formatted("launch {} of {}{}", record.skipped + 1, record.is_graph ? "the graph that starts with " : "",
                   image::abbreviated(image::demangle(record.symbol).name));
}

}  // namespace cubin::capture
