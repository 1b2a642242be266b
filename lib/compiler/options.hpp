// The compiler options that must be understood here, in any of NVRTC's spellings: -Ia, -I=a, -I a, --include-path=a.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cubin::compiler {

struct Option {
  enum class Kind : std::uint8_t { other, define, undefine, include_path, pre_include };

  Kind kind = Kind::other;
  std::string value;  ///< For `other`, the whole option.

  /// The option and its value as one argument.
  [[nodiscard]] std::string text() const;
};

std::vector<Option> parse_options(const std::vector<std::string>& words);

bool chooses_architecture(std::string_view option);

}  // namespace cubin::compiler
