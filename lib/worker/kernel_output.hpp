#pragma once

#include <string>

#include "support/descriptor.hpp"

namespace cubin::worker {

/// Collects what kernels print. The driver writes it to the process's standard output and error, so a worker points
/// both at a file in memory. The supervisor shares the file, and so still has the text of a worker that died.
class KernelOutput {
 public:
  KernelOutput();

  /// Sends this process's standard output and error here.
  void capture() const;

  /// The text since the last call, condensed.
  [[nodiscard]] std::string take() const;

  [[nodiscard]] int descriptor() const { return file_.number(); }

 private:
  Descriptor file_;
};

/// Folds the same failed assertion from many threads into one line, and caps the length.
std::string condense_kernel_output(std::string_view text);

}  // namespace cubin::worker
