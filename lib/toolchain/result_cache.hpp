// What another program made, kept while nothing that it looked at has changed. That is known only after it has run, so
// a request's key leads to the list of those things, and the list with their present state leads to the result.
#pragma once

#include <chrono>
#include <vector>

#include "compiler/cache.hpp"

namespace cubin::toolchain {

struct Dependencies {
  std::vector<std::string> files;  ///< Their contents count.
  std::vector<std::string>
      probes;  ///< Paths of which it counts only whether they exist. "." ties the result to this directory.
  std::vector<std::string> environment;  ///< The names of variables.
};

class ResultCache {
 public:
  struct Entry {
    std::string result;
    Dependencies dependencies;
  };

  /// `request` is all that is known beforehand. Make this before the program starts.
  ResultCache(const std::optional<std::string>& directory, const std::vector<std::string>& request);

  [[nodiscard]] std::optional<Entry> find() const;

  /// Does nothing if a file was saved while the program ran: the result then belongs to neither version.
  void store(const Entry& entry) const;

 private:
  [[nodiscard]] std::optional<std::string> key_for(const Dependencies& dependencies) const;

  compiler::Cache cache_;
  std::string request_key_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

}  // namespace cubin::toolchain
