// An entry is a checksum and then the contents. It appears by a rename, so readers need no lock.
#include "compiler/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "compiler/hash.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"

namespace cubin::compiler {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".compiled";
constexpr std::uint64_t kMaxShardBytes = std::uint64_t{64} << 20;  // A key's first digit picks one of 16 shards.

std::string default_directory() {
  if (std::optional<std::string> chosen = environment("CUBIN_CACHE_DIR")) return *chosen;
  if (const std::string base = environment("XDG_CACHE_HOME").value_or(""); base.starts_with('/'))
    return base + "/cubin-tool";
  const std::string home = environment("HOME").value_or("");
  return home.empty() ? "" : home + "/.cache/cubin-tool";
}

std::string checksum_of(const std::string& key, std::string_view contents) {
  return Hash().add(key).add(contents).hexadecimal();
}

/// A pipe in an entry's place would block, and a link would be written through.
bool is_plain_file(const fs::path& path) {
  std::error_code missing;
  return fs::is_regular_file(fs::symlink_status(path, missing));
}

/// Removes the least recently used entries. Files that are not cache entries are left alone.
void trim(const fs::path& shard) {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(shard)) {
    if (entry.path().extension() == kExtension && is_plain_file(entry))
      entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  }
  std::sort(entries.begin(), entries.end(), std::greater());
  std::uint64_t kept = 0;
  for (const auto& [time, size, path] : entries) {
    if (kept > kMaxShardBytes) fs::remove(path);
    kept += size;
  }
}

}  // namespace

Cache::Cache(const std::optional<std::string>& directory) : directory_(directory ? *directory : default_directory()) {}

std::string Cache::path_of(const std::string& key) const {
  return formatted("{}/{}/{}{}", directory_, key.front(), key, kExtension);
}

std::optional<std::string> Cache::find(const std::string& key) const {
  if (!is_enabled() || !is_plain_file(path_of(key))) return std::nullopt;
  try {
    const InputFile file(path_of(key));
    const std::string_view contents = file.text().substr(std::min(key.size(), file.text().size()));
    if (!file.text().starts_with(checksum_of(key, contents))) return std::nullopt;
    ::utimensat(AT_FDCWD, file.path().c_str(), nullptr, 0);  // Marks the entry as recently used.
    return std::string(contents);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Cache::store(const std::string& key, std::string_view contents) const {
  try {
    const fs::path path = path_of(key);
    if (!fs::exists(directory_)) {
      make_directories(directory_);
      fs::permissions(directory_, fs::perms::owner_all);  // Whoever can write to it decides what code runs.
    }
    make_directories(path.parent_path());
    if (!is_plain_file(path)) fs::remove(path);
    OutputFile file(path);
    file.write(checksum_of(key, contents));
    file.write(contents);
    file.commit();
    trim(path.parent_path());
  } catch (const std::runtime_error&) {
    // The cache cannot be written, or another process is trimming it. The code is compiled again next time.
  }
}

}  // namespace cubin::compiler
