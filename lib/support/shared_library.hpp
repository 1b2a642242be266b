#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The name of a symbol after macro expansion: CUDA's headers turn cuMemAlloc into cuMemAlloc_v2.
#define CUBIN_SYMBOL_NAME(symbol) CUBIN_SYMBOL_NAME_EXPANDED(symbol)
#define CUBIN_SYMBOL_NAME_EXPANDED(symbol) #symbol

namespace cubin {

/// Where to look for a library of a toolkit. A root is a directory such as /usr/local/cuda; an empty one is skipped.
struct LibrarySearch {
  const char* variable;  ///< If this environment variable is set, its value is the only candidate.
  std::vector<std::string> names;
  std::vector<std::string> first_roots;  ///< Tried before the loader's own search path.
  std::vector<std::string> last_roots;   ///< Tried after that path, and after the active conda environment.

  [[nodiscard]] std::vector<std::string> candidates() const;
};

/// The candidates for a library of AMD's ROCm.
std::vector<std::string> rocm_candidates(const char* variable, const std::vector<std::string>& names);

/// A library loaded at run time. It is never unloaded: GPU libraries start threads and register exit handlers.
class SharedLibrary {
 public:
  /// Loads the first candidate that loads. Otherwise the error starts with `if_missing` and says why each one failed.
  SharedLibrary(const std::vector<std::string>& candidates, std::string_view if_missing);

  /// Whether the loader finds a file of this name, even one that does not load.
  static bool is_installed(const std::string& name);

  /// Where the library was found.
  [[nodiscard]] std::string path() const;

  /// Null if the library lacks the function.
  template <typename Pointer>
  [[nodiscard]] Pointer find(const char* name) const {
    return reinterpret_cast<Pointer>(find_address(name));
  }

  template <typename Pointer>
  [[nodiscard]] Pointer require(const char* name) const {
    return reinterpret_cast<Pointer>(require_address(name));
  }

 private:
  [[nodiscard]] void* find_address(const char* name) const;
  [[nodiscard]] void* require_address(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace cubin
