// The folder through which the tool and the recorders in a program's processes talk. Every file in it appears whole or
// not at all, except for the listing, which grows by whole lines.
#pragma once

#include <optional>

#include "record/record.hpp"
#include "record/store.hpp"

namespace cubin::record {

/// The environment variable that names the folder to the recorder.
inline constexpr const char* kFolderVariable = "CUBIN_CAPTURE_RECORDS";

class Folder {
 public:
  /// What has happened in some process. They explain why there is no record.
  enum class Event : std::uint8_t { loaded, launched, error };

  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] Store store() const { return Store(path_ / "files"); }
  [[nodiscard]] std::string listing_path() const { return path_ / "listing"; }

  /// Also makes the folder.
  void write_request(const Request& request) const;
  [[nodiscard]] Request read_request() const;

  void note(Event event, std::string_view details = "") const;
  /// Its details, if it has happened.
  [[nodiscard]] std::optional<std::string> find(Event event) const;

  /// A path that no other process takes. It sorts after those that any took earlier.
  [[nodiscard]] std::string new_record_path() const;
  /// In the order of their launches.
  [[nodiscard]] std::vector<std::string> record_paths() const;

 private:
  [[nodiscard]] std::string path_of(Event event) const;

  std::filesystem::path path_;
};

void write_record(const std::string& path, const Record& record);
Record read_record(const std::string& path);

}  // namespace cubin::record
