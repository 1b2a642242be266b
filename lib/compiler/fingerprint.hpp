// Everything that a compilation depends on, as one key.
#pragma once

#include "compiler/installation.hpp"
#include "compiler/standard_headers.hpp"
#include "cubin/compiler.hpp"

namespace cubin::compiler {

struct Fingerprint {
  std::string key;                 ///< In hexadecimal.
  std::vector<std::string> files;  ///< The files that the source may include.
  bool is_complete = true;         ///< False if the code may depend on more than the key, as with `__DATE__`.

  /// The user's files that are included in quotes from beside them, but have the name of a built-in header.
  std::vector<std::string> hidden_files;
};

Fingerprint fingerprint_of(const Request& request, const Installation& compiler, const std::vector<Header>& built_in);

}  // namespace cubin::compiler
