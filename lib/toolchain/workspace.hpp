#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/deadline.hpp"
#include "support/input_file.hpp"
#include "support/isolation.hpp"
#include "support/temporary_directory.hpp"

namespace cubin::toolchain {

/// A temporary directory for the files of other programs.
class Workspace : public TemporaryDirectory {
 public:
  struct Outcome {
    int exit_code = 0;
    std::string log;  ///< What it printed on both streams.
  };

  /// Names are relative to the folder.
  void write(const std::string& name, std::string_view contents) const;
  [[nodiscard]] InputFile read(const std::string& name) const { return InputFile(path() / name); }

  /// Runs the program at the path `words[0]` in `directory`, with no shell, and kills the children that it leaves. If
  /// this process is killed meanwhile, the program is killed too, and the workspace is removed. Throws `unsupported` if
  /// the program cannot start or dies of a signal.
  [[nodiscard]] Outcome run(const std::vector<std::string>& words, const std::filesystem::path& directory) const;
};

/// A program that stays running, and exchanges lines with this process on a socket that is its standard input. It is
/// started as Workspace::run does, and is killed, with its children, when this object or this process ends.
class Conversation {
 public:
  Conversation(const Workspace& workspace, const std::vector<std::string>& words,
               const std::filesystem::path& directory);
  Conversation(const Conversation&) = delete;
  ~Conversation();

  /// Sends a line, and returns the next one from the program. Empty if it has ended, or the deadline has passed.
  std::optional<std::string> ask(std::string line, const Deadline& deadline);

  /// For a program that has ended: "ended with exit code 1" or the like, and what it printed.
  std::string describe_end();

 private:
  const Workspace& workspace_;
  Descriptor socket_;
  std::optional<Isolated> guard_;
};

/// A path to give to another program. With links and `..` resolved, all its spellings share one cache entry.
std::string resolved_directory(const std::filesystem::path& directory);

/// The file's name in the real path of its folder. Empty if it is not a regular file.
std::optional<std::string> resolved_file(const std::string& path);

/// The absolute path of a program that is named by its path, or is in one of `directories`, by default those of PATH.
std::optional<std::string> find_program(const std::string& name, const std::vector<std::string>& directories = {});

}  // namespace cubin::toolchain
