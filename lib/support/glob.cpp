#include "support/glob.hpp"

#include <fnmatch.h>

namespace cubin {

bool matches_glob(std::string_view glob, const std::string& text) {
  std::string pattern;
  for (const char c : glob) {
    if (c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace cubin
