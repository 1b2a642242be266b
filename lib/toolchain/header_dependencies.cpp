#include "toolchain/header_dependencies.hpp"

#include <filesystem>
#include <set>

#include "compiler/include_scanner.hpp"
#include "support/depfile.hpp"
#include "support/input_file.hpp"

namespace cubin::toolchain {
namespace {

namespace fs = std::filesystem;

/// The file, or the first folder on the way to it that is missing, which then stands for all the names below it.
fs::path probe_for(fs::path directory, const fs::path& name) {
  std::error_code unreadable;
  for (const fs::path& step : name) {
    if (!fs::exists(directory, unreadable)) break;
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
    headers.tell_time |= compiler::tells_time(text);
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
