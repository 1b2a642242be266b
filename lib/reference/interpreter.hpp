// The Python process that calls the references of one worker's cases. Its script is in python/.
//
// Each request is a JSON object on one line, and so is its answer. `do` says which it is:
//
//   prepare   imports NumPy, and perhaps PyTorch.
//   describe  imports a function's file, and answers with its `parameters`.
//   call      calls it, and answers with the files of its `results`. Before that, Python may answer with `read`, to ask
//             for an array; the next request then names its `file`.
//
// Any answer may be an `error`. Arrays cross as .npy files in a temporary folder.
#pragma once

#include "json/value.hpp"
#include "json/write.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::reference {

/// Callers put the function's name before its errors.
class Interpreter {
 public:
  /// Starts Python unless it is running. That is not the case's doing, so it has a time limit of its own.
  void prepare(bool uses_torch);

  /// If Python does not answer in time it is killed, and the next prepare() starts another.
  Json ask(const JsonObject& request, const Deadline& deadline, ErrorKind if_it_dies = ErrorKind::invalid);

  /// Kills Python, for when an exchange cannot be finished.
  void stop() { process_.reset(); }

  [[nodiscard]] std::string path_of(const std::string& file) const { return process_->workspace.path() / file; }

 private:
  struct Process {
    explicit Process(const std::string& python);

    toolchain::Workspace workspace;
    toolchain::Conversation conversation;
  };

  std::unique_ptr<Process> process_;
};

}  // namespace cubin::reference
