// For `bench --best`: the quickest choice of some swept values, for each combination of the others.
#pragma once

#include <set>

#include "result/result.hpp"
#include "spec/cases.hpp"

namespace cubin::report {

/// The cases of a spec that differ only in the tuned names.
struct Contest {
  struct Entrant {
    std::string name;
    spec::Settings tuned;
    Figures figures;  ///< Of its whole sequence of launches.
  };

  std::string spec;
  spec::Settings fixed;
  std::vector<Entrant> entrants{};  ///< Those that passed, by rising cold time.
};

class Contests {
 public:
  explicit Contests(std::set<std::string> tuned_names) : tuned_names_(std::move(tuned_names)) {}

  /// A case that has none of the tuned names is left out.
  void add(const spec::Settings& settings, const Result& result);

  /// In the order of their first cases.
  [[nodiscard]] const std::vector<Contest>& all() const { return contests_; }

 private:
  std::set<std::string> tuned_names_;
  std::vector<Contest> contests_;
  std::map<std::pair<std::string, std::string>, std::size_t> indexes_;  // By spec and fixed values.
};

/// A row for each contest.
std::string table_of(const std::vector<Contest>& contests);

}  // namespace cubin::report
