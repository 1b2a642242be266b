#pragma once

#include <optional>
#include <string>

namespace cubin::starter {

struct Request {
  std::string module;
  std::optional<std::string> kernel;  ///< Needed if the module has several.
  std::optional<std::string> triton;  ///< The default is the metadata beside the module, if there is any.
  std::string directory;              ///< Where the spec will be; its paths are relative to that.
};

/// A spec that launches the kernel as its signature suggests, and expects nothing yet.
std::string starter_spec(const Request& request);

}  // namespace cubin::starter
