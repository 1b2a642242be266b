#include "support/nvidia_wheels.hpp"

#include <algorithm>
#include <filesystem>

#include "support/environment.hpp"
#include "support/input_file.hpp"

namespace cubin {

std::vector<std::string> nvidia_wheel_roots(std::string_view component, const std::vector<std::string>& programs) {
  namespace fs = std::filesystem;
  std::error_code missing;
  std::vector<fs::path> prefixes;
  prefixes.reserve(programs.size());
  // A virtual environment's python is a link, which must not be followed.
  for (const std::string& program : programs) prefixes.push_back(fs::path(program).parent_path().parent_path());
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    prefixes.emplace_back(environment(variable).value_or(""));
  prefixes.push_back(fs::read_symlink("/proc/self/exe", missing).parent_path().parent_path());
  if (const std::optional<std::string> home = environment("HOME")) prefixes.push_back(fs::path(*home) / ".local");
  prefixes.emplace_back("/usr/local");
  std::erase(prefixes, "");

  std::vector<std::string> roots;
  for (const fs::path& prefix : prefixes) {
    for (const fs::directory_entry& python : fs::directory_iterator(prefix / "lib", missing)) {
      if (!python.path().filename().string().starts_with("python3")) continue;
      for (const char* packages : {"site-packages", "dist-packages"}) {
        // CUDA 13's wheels share one folder, and CUDA 12's have one each.
        for (const std::string_view folder : {std::string_view("cu13"), component}) {
          const std::string root = python.path() / packages / "nvidia" / folder;
          if (path_exists(root) && std::ranges::count(roots, root) == 0) roots.push_back(root);
        }
      }
    }
  }
  return roots;
}

}  // namespace cubin
