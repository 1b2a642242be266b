#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/input_file.hpp"

namespace cubin::toolchain {

/// A temporary folder in which other programs are run. It goes with all that they left in it.
class Workspace {
 public:
  struct Outcome {
    int exit_code = 0;
    std::string log;  ///< What it printed on both streams.
  };

  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Names are relative to the folder.
  void write(const std::string& name, std::string_view contents) const;
  [[nodiscard]] InputFile read(const std::string& name) const { return InputFile(path_ / name); }

  /// Starts the program at the path `words[0]` in `directory`, with no shell, and waits for it. If this process is
  /// killed meanwhile, so is all that the program started, and the folder still goes. One that cannot start or dies is
  /// `unsupported`.
  [[nodiscard]] Outcome run(const std::vector<std::string>& words, const std::filesystem::path& directory) const;

 private:
  std::filesystem::path path_;
};

/// A path to give to another program. With links and `..` resolved, all its spellings share one cache entry.
std::string resolved_directory(const std::filesystem::path& directory);

/// The file's name in the real path of its folder. Empty if it is not a regular file.
std::optional<std::string> resolved_file(const std::string& path);

/// The absolute path of a program that is named by its path, or is in one of `directories`, by default those of PATH.
std::optional<std::string> find_program(const std::string& name, const std::vector<std::string>& directories = {});

}  // namespace cubin::toolchain
