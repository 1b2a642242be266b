#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cubin::starter {

struct Request {
  std::string module;
  std::optional<std::string> kernel;     ///< Needed if the module has several.
  std::optional<std::string> triton;     ///< The path of Triton's metadata file.
  std::vector<std::string> definitions;  ///< NAME or NAME=VALUE, for source.
  std::vector<std::string> include_directories;
  std::optional<std::string> compiler;
  std::optional<std::string> database;
  std::optional<std::string> architecture;  ///< What source is compiled for, and which image is preferred.
  std::string directory;                    ///< Where the spec will be; its paths are relative to that.
};

/// Returns the text of a spec that launches the kernel as its signature suggests. It has no `expect` yet.
std::string starter_spec(const Request& request);

}  // namespace cubin::starter
