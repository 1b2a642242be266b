#include "record/folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/output_file.hpp"

namespace cubin::record {
namespace {

constexpr std::string_view kRecordExtension = ".record";

}  // namespace

void Folder::write_request(const Request& request) const {
  make_directories(path_ / "files");
  write_file(path_ / "request", to_text(request));
}

Request Folder::read_request() const { return parse_request(InputFile(path_ / "request").text()); }

void Folder::note(Event event, std::string_view details) const { write_file(path_of(event), details); }

std::optional<std::string> Folder::find(Event event) const {
  if (!path_exists(path_of(event))) return std::nullopt;
  return std::string(InputFile(path_of(event)).text());
}

std::string Folder::new_record_path() const {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return path_ / formatted("{:019}-{}{}", now.count(), ::getpid(), kRecordExtension);
}

std::vector<std::string> Folder::record_paths() const {
  std::error_code error;
  std::vector<std::string> paths;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(path_, error)) {
    if (entry.path().extension() == kRecordExtension) paths.push_back(entry.path());
  }
  if (error) refuse("{}: cannot read the folder: {}", path_.string(), error.message());
  std::ranges::sort(paths);
  return paths;
}

std::string Folder::path_of(Event event) const {
  constexpr std::array kNames{"loaded", "launched", "error"};
  return path_ / kNames.at(static_cast<std::size_t>(event));
}

void write_record(const std::string& path, const Record& record) { write_file(path, to_text(record)); }

Record read_record(const std::string& path) {
  const InputFile file(path);
  return in_context(path, [&] { return parse_record(file.text()); });
}

}  // namespace cubin::record
