// Where the libraries of AMD's ROCm are sought.
#pragma once

#include <filesystem>
#include <vector>

#include "support/environment.hpp"

namespace cubin {

/// The one that `variable` names, if it is set. Otherwise each of `names` under ROCM_PATH and HIP_PATH, on the loader's
/// path, and under CONDA_PREFIX and /opt/rocm.
inline std::vector<std::string> rocm_candidates(const char* variable, const std::vector<std::string>& names) {
  if (const std::string chosen = environment(variable).value_or(""); !chosen.empty()) return {chosen};
  std::vector<std::string> paths;
  const auto add_root = [&](const std::filesystem::path& root) {
    std::error_code unreadable;
    for (const std::string& name : names) {
      if (!root.empty() && std::filesystem::exists(root / "lib" / name, unreadable))
        paths.push_back(root / "lib" / name);
    }
  };
  add_root(environment("ROCM_PATH").value_or(""));
  add_root(environment("HIP_PATH").value_or(""));
  paths.insert(paths.end(), names.begin(), names.end());
  add_root(environment("CONDA_PREFIX").value_or(""));
  add_root("/opt/rocm");
  return paths;
}

}  // namespace cubin
