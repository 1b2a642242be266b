// An entry is a checksum and then texts, each after its length: the cubin, the PTX, the log, and pairs of a name
// expression and its symbol. It appears by a rename, so readers need no lock, and two writers write the same.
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
constexpr std::uint64_t kMaxShelfBytes = std::uint64_t{64} << 20;  // There are 16, by the key's first digit.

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

/// Removes the entries that were used longest ago, and never a file that is not one.
void trim(const fs::path& shelf) {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(shelf)) {
    if (entry.path().extension() == kExtension && is_plain_file(entry))
      entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  }
  std::sort(entries.begin(), entries.end(), std::greater());
  std::uint64_t kept = 0;
  for (const auto& [time, size, path] : entries) {
    if (kept > kMaxShelfBytes) fs::remove(path);
    kept += size;
  }
}

}  // namespace

std::string encode_output(const Output& output) {
  std::string contents;
  const auto put = [&](std::string_view text) {
    contents.append(as_text(bytes_of(std::uint64_t{text.size()}))).append(text);
  };
  put(as_text(output.cubin));
  put(output.ptx);
  put(output.log);
  for (const auto& [expression, symbol] : output.symbols) {
    put(expression);
    put(symbol);
  }
  return contents;
}

Output decode_output(ByteView contents) {
  const auto take = [&] {
    const ByteView text =
        slice(contents, sizeof(std::uint64_t), read_at<std::uint64_t>(contents, 0, "a length"), "a text");
    contents = contents.subspan(sizeof(std::uint64_t) + text.size());
    return as_text(text);
  };
  Output output;
  append(output.cubin, as_bytes(take()));
  output.ptx = take();
  output.log = take();
  while (!contents.empty()) {
    const std::string expression(take());
    output.symbols[expression] = take();
  }
  return output;
}

Cache::Cache(const std::optional<std::string>& directory) : directory_(directory ? *directory : default_directory()) {}

std::string Cache::path_of(const std::string& key) const {
  return formatted("{}/{}/{}{}", directory_, key.front(), key, kExtension);
}

std::optional<Output> Cache::find(const std::string& key) const {
  if (!is_enabled() || !is_plain_file(path_of(key))) return std::nullopt;
  try {
    const InputFile file(path_of(key));
    const std::string_view contents = file.text().substr(std::min(key.size(), file.text().size()));
    if (!file.text().starts_with(checksum_of(key, contents))) return std::nullopt;
    ::utimensat(AT_FDCWD, file.path().c_str(), nullptr, 0);  // For trim().
    Output output = decode_output(as_bytes(contents));
    output.is_from_cache = true;
    return output;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Cache::store(const std::string& key, const Output& output) const {
  try {
    const fs::path path = path_of(key);
    if (!fs::exists(directory_)) {
      make_directories(directory_);
      fs::permissions(directory_, fs::perms::owner_all);  // Whoever can write to it decides what code runs.
    }
    make_directories(path.parent_path());
    if (!is_plain_file(path)) fs::remove(path);
    const std::string contents = encode_output(output);
    OutputFile file(path);
    file.write(checksum_of(key, contents));
    file.write(contents);
    file.commit();
    trim(path.parent_path());
  } catch (const std::runtime_error&) {
    // Ours, or the file system's when another process trims at the same time. The code is compiled again next time.
  }
}

}  // namespace cubin::compiler
