#pragma once

#include <string>
#include <string_view>

namespace cubin {

/// Only `*` and `?` are special: the names of cases and kernels are full of brackets.
bool matches_glob(std::string_view glob, const std::string& text);

}  // namespace cubin
