#pragma once

#include <map>

#include "result/result.hpp"
#include "support/input_file.hpp"

namespace cubin::report {

/// The timings in an earlier report of `bench`, to compare new timings with.
class Baseline {
 public:
  /// `threshold` is a fraction, such as 0.05.
  Baseline(const InputFile& report, double threshold);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool has_case(const std::string& spec, const std::string& name) const;

  /// Adds a problem for each timing that is slower by more than the threshold and more than the noise, and a warning
  /// for one that has nothing to be compared with.
  void judge(Result& result);

  /// Whether every case of the baseline has been timed again.
  [[nodiscard]] bool is_covered() const;

 private:
  struct Case {
    std::string device_name;
    std::vector<Timing> timings;
    std::map<std::string, std::string> variables;
    bool was_timed_again = false;
  };

  std::string path_;
  double threshold_;
  std::map<std::pair<std::string, std::string>, Case> cases_;  // By spec and name.
};

}  // namespace cubin::report
