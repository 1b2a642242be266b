// Caches what nvcc or Triton compiled, until one of its dependencies changes. Those are known only after the program
// has run, so there are two entries: the request's key leads to the list of dependencies, and a hash of their current
// state leads to the result.
#pragma once

#include <chrono>
#include <vector>

#include "compiler/cache.hpp"

namespace cubin::toolchain {

struct Dependencies {
  std::vector<std::string> files;   ///< Their contents are hashed.
  std::vector<std::string> probes;  ///< Only their existence is hashed. "." ties the result to the working directory.
  std::vector<std::string> environment;  ///< The names of variables.
};

class ResultCache {
 public:
  struct Entry {
    std::string result;
    Dependencies dependencies;
  };

  /// `request` is everything known before the program runs. Construct this first: it notes the start time.
  ResultCache(const std::optional<std::string>& directory, const std::vector<std::string>& request);

  [[nodiscard]] std::optional<Entry> find() const;

  /// Does nothing if a dependency changed while the program ran, because the result may match neither version.
  void store(const Entry& entry) const;

 private:
  [[nodiscard]] std::optional<std::string> key_for(const Dependencies& dependencies) const;

  compiler::Cache cache_;
  std::string request_key_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

}  // namespace cubin::toolchain
