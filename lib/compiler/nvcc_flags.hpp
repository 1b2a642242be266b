// Users copy options from their nvcc command lines. This file classifies each flag by the compiler that needs it.
#pragma once

#include <optional>

#include "compiler/options.hpp"

namespace cubin::compiler {

struct Flag {
  enum class Role : std::uint8_t {
    unknown,       ///< Passed on, for the compiler to accept or refuse.
    preprocessor,  ///< -D, -U, -include, and the include directories.
    device_code,   ///< Both compilers take it.
    per_build,     ///< Both take it, but not from a database: -arch, -rdc, -Werror.
    nvcc_only,
    nvrtc_only,
    host,     ///< For the host compiler, which nvcc preprocesses with.
    ignored,  ///< Outputs, host code and linking, which do not affect a kernel.
  };

  Role role = Role::unknown;
  std::string name;  ///< The short spelling, such as "-Xptxas". For an unknown flag, the whole word.
  std::optional<std::string> value{};

  [[nodiscard]] bool is_directory() const {
    return name == "-I" || name == "-isystem" || name == "-idirafter" || name == "-iquote";
  }

  /// The flag and its value as one argument.
  [[nodiscard]] std::string text() const;
};

/// Takes long and short spellings, with the value after `=`, after a space or in the next word.
std::vector<Flag> parse_flags(const std::vector<std::string>& words);

/// Replaces each -Xcompiler and -Wp with the flags in it. They come first, as nvcc passes them.
std::vector<Flag> with_host_flags_first(const std::vector<Flag>& flags);

/// Splits a value as nvcc does: at each comma that is neither quoted nor escaped.
std::vector<std::string> split_at_commas(std::string_view value);

/// Joins the lists, dropping each `earlier` flag that a later one overrides. NVRTC and nvcc disagree on which of two
/// would win.
std::vector<std::string> overridden_by(const std::vector<std::string>& earlier, const std::vector<std::string>& later);

/// Drops the flags that only nvcc needs, and turns each kind of include directory into -I.
std::vector<std::string> options_for_nvrtc(const std::vector<std::string>& words);

}  // namespace cubin::compiler
