#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "support/error.hpp"

namespace cubin {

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
  // The loader tells why it failed only in words. They are English, as the locale is never set.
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
