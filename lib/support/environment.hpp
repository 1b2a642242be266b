#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace cubin {

inline std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace cubin
