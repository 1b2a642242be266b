// A file is taken to be unchanged if its path leads to the same inode with the same change time (ctime). Unlike the
// modification time, no program can set that. Two changes within one tick of the clock share it, though, so it counts
// only if it was already old when the file was read. A name that was absent stays so while its directory is unchanged
// in the same sense; if that has changed, the name is looked up again.
#include "compiler/snapshot.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>

#include "compiler/encoding.hpp"
#include "compiler/hash.hpp"
#include "support/bytes.hpp"
#include "support/parallel.hpp"

namespace cubin::compiler {
namespace {

/// More than any file system's tick, and than a file server's clock is likely to lag.
constexpr std::chrono::seconds kSettlingTime{2};

/// These invent the change time, or take it from whoever made the image: FAT, exFAT, FUSE, SMB in two versions,
/// SquashFS, EROFS and ISO 9660.
constexpr std::array<std::uint32_t, 8> kWithoutChangeTime{
    MSDOS_SUPER_MAGIC, 0x2011bab0, 0x65735546, 0xff534d42, 0xfe534d42, SQUASHFS_MAGIC, 0xe0f5e1e2, ISOFS_SUPER_MAGIC};

/// All zero for a path that leads nowhere.
struct Stamp {
  struct Identity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t type = 0;
    bool operator==(const Identity&) const = default;
  } identity;

  struct Version {
    std::int64_t change_seconds = 0;
    std::int64_t change_nanoseconds = 0;
    std::int64_t modification_seconds = 0;
    std::int64_t size = 0;
    bool operator==(const Version&) const = default;
  } version;
};

Stamp stamp_of(const std::optional<struct stat>& status) {
  if (!status) return {};
  return {{status->st_dev, status->st_ino, status->st_mode & S_IFMT},
          {status->st_ctim.tv_sec, status->st_ctim.tv_nsec, status->st_mtim.tv_sec, status->st_size}};
}

/// Unlike stat(), it has NFS ask the server, as opening the file would.
Stamp current_stamp(const std::string& path) {
  struct statx status {};
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0) return {};
  return {
      {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino, status.stx_mode & std::uint64_t{S_IFMT}},
      {status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec, status.stx_mtime.tv_sec,
       static_cast<std::int64_t>(status.stx_size)}};
}

/// False for a link that leads nowhere: its target may appear without a change to the link's directory.
bool has_no_entry(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

/// `record` is a Stamp and then, separated by NULs, a path and the names that were absent there.
bool still_holds(std::string_view record) {
  const auto then = read_at<Stamp>(as_bytes(record), 0, "a stamp");
  record.remove_prefix(sizeof then);
  const auto take_text = [&] {
    std::string text(record.substr(0, record.find('\0')));
    record.remove_prefix(std::min(text.size() + 1, record.size()));
    return text;
  };
  const std::string path = take_text();
  const Stamp now = current_stamp(path);
  if (now.identity != then.identity) return false;
  if (now.version == then.version) return true;
  if (now.identity.type != S_IFDIR) return false;
  while (!record.empty()) {
    if (!has_no_entry(path + "/" + take_text())) return false;
  }
  return true;
}

bool all_still_hold(const std::vector<std::string_view>& records) {
  constexpr std::uint64_t kRecordsPerPiece = 256;
  std::atomic<bool> holds = true;
  parallel_for(records.size(), kRecordsPerPiece, [&](std::uint64_t begin, std::uint64_t end) {
    if (holds && !std::ranges::all_of(std::span(records).subspan(begin, end - begin), still_holds)) holds = false;
  });
  return holds;
}

/// The latest moment at which the file's last change can have been made.
std::chrono::system_clock::time_point change_time_of(const struct stat& status) {
  const bool has_only_seconds = status.st_ctim.tv_nsec == 0;
  return std::chrono::system_clock::from_time_t(status.st_ctim.tv_sec) +
         (has_only_seconds ? std::chrono::seconds(1) : std::chrono::nanoseconds(status.st_ctim.tv_nsec));
}

}  // namespace

bool has_changed_since(const std::string& path, std::chrono::system_clock::time_point time) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && change_time_of(status) >= time;
}

Snapshot::Seen& Snapshot::entry_for(const std::string& path) {
  const auto [entry, is_new] = seen_.try_emplace(path);
  if (struct stat status{}; is_new && ::stat(path.c_str(), &status) == 0) entry->second.status = status;
  return entry->second;
}

std::optional<struct stat> Snapshot::look_at(const std::string& path) {
  if (seen_.contains(path) || !has_no_entry(path)) return entry_for(path).status;
  // The first missing step of the path stands for everything below it.
  const auto directory_of = [](const std::filesystem::path& of) {
    return of.has_parent_path() ? of.parent_path() : ".";
  };
  std::filesystem::path missing = path;
  while (missing.has_parent_path() && !seen_.contains(missing.parent_path()) && has_no_entry(missing.parent_path()))
    missing = missing.parent_path();
  const bool is_new = entry_for(directory_of(missing)).absent_names.insert(missing.filename()).second;
  if (is_new && !has_no_entry(missing)) distrust();  // It appeared just before its directory was looked at.
  return std::nullopt;
}

bool Snapshot::would_show_a_change(const std::string& path, const struct stat& status) const {
  struct statfs system {};
  return change_time_of(status) + kSettlingTime < start_ && ::statfs(path.c_str(), &system) == 0 &&
         std::ranges::count(kWithoutChangeTime, static_cast<std::uint32_t>(system.f_type)) == 0;
}

std::optional<std::string> Snapshot::encode() const {
  if (!is_trusted_ || seen_.empty()) return std::nullopt;
  std::vector<std::string> records;
  for (const auto& [path, seen] : seen_) {
    Stamp stamp = stamp_of(seen.status);
    if (seen.status && !would_show_a_change(path, *seen.status)) {
      if (!S_ISDIR(seen.status->st_mode)) return std::nullopt;
      stamp.version = {.size = -1};  // It matches nothing, so the absent names are always looked up.
    }
    std::string& record = records.emplace_back(as_text(bytes_of(stamp))).append(path);
    for (const std::string& name : seen.absent_names) record.append(1, '\0').append(name);
  }
  return encode_texts(records);
}

std::string remembered(const Cache& cache, const std::string& key,
                       const std::function<std::string(Snapshot&)>& compute) {
  const std::string entry_key = Hash().add("snapshot " CUBIN_VERSION).add(key).hexadecimal();
  if (const std::optional<std::string> entry = cache.find(entry_key)) {
    const std::vector<std::string_view> parts = view_texts(*entry);
    if (all_still_hold(view_texts(parts.at(0)))) return std::string(parts.at(1));
  }
  Snapshot snapshot;
  std::string result = compute(snapshot);
  if (const std::optional<std::string> encoded = cache.is_enabled() ? snapshot.encode() : std::nullopt)
    cache.store(entry_key, encode_texts(std::vector{*encoded, result}));
  return result;
}

}  // namespace cubin::compiler
