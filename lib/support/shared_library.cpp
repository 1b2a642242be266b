#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"

namespace cubin {

std::vector<std::string> LibrarySearch::candidates() const {
  if (const std::string chosen = environment(variable).value_or(""); !chosen.empty()) return {chosen};
  std::vector<std::string> paths;
  const auto add_root = [&](const std::string& root) {
    for (const char* directory : {"/lib64/", "/lib/", "/"}) {
      for (const std::string& name : names) {
        const std::string path = formatted("{}{}{}", root, directory, name);
        if (!root.empty() && path_exists(path)) paths.push_back(path);
      }
    }
  };
  std::for_each(first_roots.begin(), first_roots.end(), add_root);
  paths.insert(paths.end(), names.begin(), names.end());
  add_root(environment("CONDA_PREFIX").value_or(""));
  std::for_each(last_roots.begin(), last_roots.end(), add_root);
  return paths;
}

std::vector<std::string> rocm_candidates(const char* variable, const std::vector<std::string>& names) {
  return LibrarySearch{
      variable, names, {environment("ROCM_PATH").value_or(""), environment("HIP_PATH").value_or("")}, {"/opt/rocm"}}
      .candidates();
}

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates, std::string_view if_missing) {
  std::string failures;
  for (const std::string& candidate : candidates) {
    handle_ = ::dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    failures += formatted("\n  {}", ::dlerror());
  }
  unsupported("{}{}", if_missing, failures);
}

bool SharedLibrary::is_installed(const std::string& name) {
  // dlerror() gives only a message. It is in English, because the locale is never set.
  return ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr ||
         ::dlerror() != name + ": cannot open shared object file: No such file or directory";
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return ::dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

void* SharedLibrary::find_address(const char* name) const { return ::dlsym(handle_, name); }

void* SharedLibrary::require_address(const char* name) const {
  void* const address = find_address(name);
  if (address == nullptr) unsupported("{} is too old: it lacks the function {}", path(), name);
  return address;
}

}  // namespace cubin
