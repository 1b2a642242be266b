#include "support/machine.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>

#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cubin {
namespace {

namespace fs = std::filesystem;

/// The word at this position in a file. Empty if it is missing, or is "max" or -1, which mean no limit.
std::optional<std::uint64_t> number_in(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  std::string word;
  for (int skipped = 0; skipped <= position; ++skipped) file >> word;
  return file ? parse_unsigned(word) : std::nullopt;
}

std::optional<std::uint64_t> number_after(std::string_view label, const fs::path& path) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (word == label && file >> word) return parse_unsigned(word);
  }
  return std::nullopt;
}

/// Each pair of files is that of cgroup v2, and then that of v1.
void apply_limits(const fs::path& group, Resources& resources) {
  const auto limit_memory = [&](const char* limit_file, const char* label_of_use) {
    const std::optional<std::uint64_t> limit = number_in(group / limit_file);
    if (!limit) return;
    const std::uint64_t used = number_after(label_of_use, group / "memory.stat").value_or(0);
    resources.total_bytes = std::min(resources.total_bytes, *limit);
    resources.free_bytes = std::min(resources.free_bytes, *limit - std::min(used, *limit));
  };
  limit_memory("memory.max", "anon");
  limit_memory("memory.limit_in_bytes", "total_rss");

  const auto limit_cores = [&](std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
    if (quota && period > 0U) resources.cores = std::clamp<std::uint64_t>(*quota / *period, 1, resources.cores);
  };
  limit_cores(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1));
  limit_cores(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us"));
}

}  // namespace

Resources available_resources(const std::string& root) {
  const auto memory = [&](std::string_view label) {
    const std::optional<std::uint64_t> kibibytes = number_after(label, root + "/proc/meminfo");
    return kibibytes ? *kibibytes << 10 : std::numeric_limits<std::uint64_t>::max();
  };
  Resources resources{usable_cores(), memory("MemTotal:"), memory("MemAvailable:")};
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = split(line, ':');  // A number, the controllers of v1, and a path.
    if (fields.size() != 3 || !(fields[1].empty() || fields[1] == "memory" || fields[1].starts_with("cpu"))) continue;
    // The groups above ours limit it too. In a container, ours may be mounted as the top one.
    fs::path group = fs::path(root + "/sys/fs/cgroup") / fields[1];
    apply_limits(group, resources);
    for (const fs::path& step : fs::path(fields[2]).relative_path()) apply_limits(group /= step, resources);
  }
  return resources;
}

}  // namespace cubin
