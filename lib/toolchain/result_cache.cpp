#include "toolchain/result_cache.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "compiler/encoding.hpp"
#include "compiler/hash.hpp"
#include "compiler/installation.hpp"
#include "compiler/snapshot.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"

namespace cubin::toolchain {
namespace {

using compiler::decode_texts;
using compiler::encode_texts;

/// A large program or library is identified by its size and time instead of being hashed.
std::string hash_of_files(const Dependencies& dependencies, compiler::Snapshot& snapshot) {
  constexpr std::size_t kMaxHashedBytes = std::size_t{8} << 20;
  compiler::Hash hash;
  for (const std::string& path : dependencies.files) {
    const std::optional<struct stat> status = snapshot.look_at(path);
    if (!status || !S_ISREG(status->st_mode)) refuse("{}: this is no longer a file", path);
    const InputFile file(path);
    const bool is_large_program = file.text().size() > kMaxHashedBytes && file.text().starts_with("\177ELF");
    hash.add(path).add(is_large_program ? compiler::identity_of(path) : file.text());
  }
  for (const std::string& path : dependencies.probes) hash.add(path).add(snapshot.look_at(path) ? "+" : "-");
  return hash.hexadecimal();
}

}  // namespace

ResultCache::ResultCache(const std::optional<std::string>& directory, const std::vector<std::string>& request)
    : cache_(directory), request_key_(compiler::Hash().add(CUBIN_VERSION).add_all(request).hexadecimal()) {}

/// Empty if a file cannot be read.
std::optional<std::string> ResultCache::key_for(const Dependencies& dependencies) const {
  compiler::Hash hash;
  hash.add(request_key_);
  try {
    const std::string paths = compiler::Hash().add_all(dependencies.files).add_all(dependencies.probes).hexadecimal();
    hash.add(
        remembered(cache_, paths, [&](compiler::Snapshot& snapshot) { return hash_of_files(dependencies, snapshot); }));
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const std::string& path : dependencies.probes) {
    if (!path.starts_with('/')) hash.add(std::filesystem::absolute(path).native());
  }
  for (const std::string& name : dependencies.environment) {
    const std::optional<std::string> value = environment(name.c_str());
    hash.add(value ? name + "=" + *value : name);
  }
  return hash.hexadecimal();
}

std::optional<ResultCache::Entry> ResultCache::find() const {
  const std::optional<std::string> encoded = cache_.find(request_key_);
  if (!encoded) return std::nullopt;
  const std::vector<std::string> lists = decode_texts(*encoded);
  Dependencies dependencies{decode_texts(lists.at(0)), decode_texts(lists.at(1)), decode_texts(lists.at(2))};
  const std::optional<std::string> key = key_for(dependencies);
  std::optional<std::string> result = key ? cache_.find(*key) : std::nullopt;
  if (!result) return std::nullopt;
  return Entry{std::move(*result), std::move(dependencies)};
}

void ResultCache::store(const Entry& entry) const {
  const auto& [files, probes, variables] = entry.dependencies;
  const std::optional<std::string> key = cache_.is_enabled() ? key_for(entry.dependencies) : std::nullopt;
  const auto is_new = [this](const std::string& path) { return compiler::has_changed_since(path, start_); };
  if (!key || std::any_of(files.begin(), files.end(), is_new) || std::any_of(probes.begin(), probes.end(), is_new))
    return;
  cache_.store(*key, entry.result);
  cache_.store(request_key_,
               encode_texts(std::vector{encode_texts(files), encode_texts(probes), encode_texts(variables)}));
}

}  // namespace cubin::toolchain
