// For `bench --best`: the quickest choice of some swept values, for each combination of the others.
#pragma once

#include <set>

#include "result/result.hpp"
#include "spec/cases.hpp"

namespace cubin::report {

/// The cases of a spec that differ only in the tuned names.
struct Ranking {
  struct Candidate {
    std::string name;
    spec::Settings tuned;
    Figures figures;  ///< Of its whole sequence of launches.
  };

  std::string spec;
  spec::Settings fixed;
  std::vector<Candidate> candidates{};  ///< Those that passed, by rising cold time.
};

class Rankings {
 public:
  explicit Rankings(std::set<std::string> tuned_names) : tuned_names_(std::move(tuned_names)) {}

  /// A case that has none of the tuned names is left out.
  void add(const spec::Settings& settings, const Result& result);

  /// In the order of their first cases.
  [[nodiscard]] const std::vector<Ranking>& all() const { return rankings_; }

 private:
  std::set<std::string> tuned_names_;
  std::vector<Ranking> rankings_;
  std::map<std::pair<std::string, std::string>, std::size_t> indexes_;  // By spec and fixed values.
};

/// A row for each ranking.
std::string table_of(const std::vector<Ranking>& rankings);

}  // namespace cubin::report
