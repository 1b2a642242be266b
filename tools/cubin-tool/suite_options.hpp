#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cubin::tool {

/// The options of every command that takes specs.
struct SuiteOptions {
  std::string program;  ///< As it was called.
  std::vector<std::string> paths;
  std::vector<std::string> settings;
  std::optional<std::string> seed;
  std::optional<std::string> timeout;
  std::optional<std::string> module;
  std::vector<std::string> filters;
  std::optional<std::string> shard;
  std::optional<std::string> json;
  std::optional<std::string> junit;
  bool list = false;
  bool strict = false;
  bool no_skips = false;
};

}  // namespace cubin::tool
