#include "support/nvidia_wheels.hpp"

#include <dlfcn.h>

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

  std::vector<fs::path> sites;
  for (const fs::path& prefix : prefixes) {
    for (const fs::directory_entry& python : fs::directory_iterator(prefix / "lib", missing)) {
      if (python.path().filename().string().starts_with("python3"))
        sites.insert(sites.end(), {python.path() / "site-packages", python.path() / "dist-packages"});
    }
  }
  // This code may be in a package's extension, or in a program under `pip install --target`.
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&nvidia_wheel_roots), &own);
  if (const fs::path file = own.dli_fname != nullptr ? own.dli_fname : ""; file.is_absolute())
    sites.insert(sites.begin(), file.parent_path().parent_path());

  std::vector<std::string> roots;
  for (const fs::path& site : sites) {
    // CUDA 13's wheels share one folder, and CUDA 12's have one each.
    for (const std::string_view folder : {std::string_view("cu13"), component}) {
      const std::string root = site / "nvidia" / folder;
      if (path_exists(root) && std::ranges::count(roots, root) == 0) roots.push_back(root);
    }
  }
  return roots;
}

}  // namespace cubin
