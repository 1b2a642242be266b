#pragma once

#include <string>
#include <string_view>

namespace cubin::plan {

/// A parameter's type, as source or a demangler spells it.
struct CppType {
  std::string base;  ///< Without qualifiers.
  int pointer_depth = 0;
  bool is_const = false;  ///< Whether the base type is const.
};

CppType parse_cpp_type(std::string_view type);

}  // namespace cubin::plan
