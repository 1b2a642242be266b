// People copy options from their nvcc command lines. This tells which compiler each is for.
#pragma once

#include <optional>

#include "compiler/options.hpp"

namespace cubin::compiler {

struct Flag {
  enum class Role : std::uint8_t {
    unknown,       ///< The compiler may know better.
    preprocessor,  ///< -D, -U, -include, -I and its kin.
    device_code,   ///< Both compilers take it.
    per_build,     ///< Both take it, but it does not carry over from another build: the architecture, linking, -Werror.
    nvcc_only,
    nvrtc_only,
    host,  ///< For the host compiler, which nvcc preprocesses with.
    idle,  ///< Outputs, host code and linking, none of which bears on a kernel.
  };

  Role role = Role::unknown;
  std::string name;  ///< The short spelling, such as "-Xptxas". An unknown flag is all name.
  std::optional<std::string> value{};

  [[nodiscard]] bool is_directory() const {
    return name == "-I" || name == "-isystem" || name == "-idirafter" || name == "-iquote";
  }

  /// As one word.
  [[nodiscard]] std::string text() const;
};

/// Takes long and short spellings, with the value after `=`, after a space or in the next word.
std::vector<Flag> parse_flags(const std::vector<std::string>& words);

/// Replaces each -Xcompiler and -Wp with the flags in it. They come first, as nvcc passes them.
std::vector<Flag> with_host_flags_first(const std::vector<Flag>& flags);

/// nvcc parts a value at each comma that is neither quoted nor escaped.
std::vector<std::string> split_at_commas(std::string_view value);

/// Both lists, without each earlier flag that another sets again. The compilers differ on which of two would win.
std::vector<std::string> overridden_by(const std::vector<std::string>& earlier, const std::vector<std::string>& later);

/// Without what only nvcc needs.
std::vector<std::string> options_for_nvrtc(const std::vector<std::string>& words);

}  // namespace cubin::compiler
