#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/format.hpp"

namespace cubin::compiler {

/// What is known of an installed compiler without loading it.
struct Installation {
  std::string path;
  std::string identity;                          ///< Changes when the library is replaced.
  std::vector<std::string> include_directories;  ///< Empty if it was installed without the headers.
};

/// The path with links resolved, or empty if the file does not exist.
inline std::filesystem::path real_path_of(const std::filesystem::path& library) {
  std::error_code unreadable;
  return canonical(library, unreadable);
}

inline std::string identity_of(const std::filesystem::path& library) {
  std::error_code unreadable;
  const std::filesystem::path real_path = real_path_of(library);
  return formatted("{} {} {}", real_path.string(), file_size(real_path, unreadable),
                   last_write_time(real_path, unreadable).time_since_epoch().count());
}

}  // namespace cubin::compiler
