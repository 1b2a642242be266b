#pragma once

#include "report/terminal.hpp"

namespace cubin::report {

/// A line at the bottom of a terminal that says which case is running. Anywhere else it writes nothing.
class Progress {
 public:
  explicit Progress(std::size_t case_count);

  void show(std::size_t index, std::string_view name);

  /// Must come before any other output.
  void clear();

 private:
  std::size_t case_count_;
  bool is_enabled_;
  bool is_showing_ = false;
};

}  // namespace cubin::report
