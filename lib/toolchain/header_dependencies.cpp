#include "toolchain/header_dependencies.hpp"

#include <filesystem>
#include <set>

#include "compiler/include_scanner.hpp"
#include "support/depfile.hpp"
#include "support/input_file.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;

/// The path to watch for a header `name` in `directory`: the file, or the first missing directory on the way to it,
/// which covers all names below.
fs::path probe_for(fs::path directory, const fs::path& name) {
  for (const fs::path& step : name) {
    if (!path_exists(directory)) break;
    directory /= step;
  }
  return directory;
}

}  // namespace

Headers headers_of(std::string_view rule, const compiler::Request& request,
                   const std::vector<std::string>& include_directories) {
  Headers headers;
  std::set<std::string> files;
  for (std::string& path : prerequisites_in(rule)) {
    if (path.starts_with('/')) files.insert(std::move(path));
  }

  std::set<std::string> names;
  std::set<std::string> probes;
  const auto scan = [&](std::string_view text, const std::optional<fs::path>& directory) {
    headers.use_date_or_time |= compiler::uses_date_or_time(text);
    for (const compiler::Include& include : compiler::scan_includes(text).named) {
      names.insert(include.name);
      if (include.is_quoted && directory) probes.insert(probe_for(*directory, include.name));
    }
  };
  scan(request.source, std::nullopt);
  for (const std::string& option : request.options) scan(option, std::nullopt);
  for (const std::string& path : files) {
    scan(InputFile(path).text(), fs::path(path).parent_path());
    // However it was named, even by a macro, the same name in an earlier directory would hide it.
    for (const std::string& directory : include_directories) {
      if (path.starts_with(directory + "/")) names.insert(path.substr(directory.size() + 1));
    }
  }
  for (const std::string& directory : include_directories) {
    for (const std::string& name : names) probes.insert(probe_for(directory, name));
  }
  std::erase_if(probes, [&](const std::string& path) { return files.contains(path); });
  headers.dependencies = {{files.begin(), files.end()}, {probes.begin(), probes.end()}, {}};
  return headers;
}

}  // namespace cubin::toolchain
