// A request in the form that hiprtc takes, so that it means what it does to NVRTC and hipcc.
#pragma once

#include "cubin/compiler.hpp"

namespace cubin::compiler {

// hiprtc's name expressions fail for a cast, or a typedef among the arguments. So a variable points to each instance,
// and the linker's relocation of that variable tells the symbol.
inline constexpr std::string_view kInstancePrefix = "__cubin_instance_";

/// The file names that messages give to the wrapper, and to the list of template instances in it.
inline constexpr std::string_view kWrapperName = "<options>";
inline constexpr std::string_view kInstancesName = "<kernel names>";

/// hiprtc saves its input among its own files, where `#include "../include/math.h"` would find one of those. So its
/// input is only a wrapper, which includes the real source under this name from an otherwise empty directory.
inline constexpr const char* kSourceFileName = "__cubin_source.hip";

/// Settings that some source needs and other source cannot compile with.
struct Dialect {
  bool has_prelude = true;
  bool defaults_to_device = false;  ///< Unmarked functions are device functions, as under NVRTC.
};

std::string wrapper_text(const Request& request, Dialect dialect);

/// The source, preceded by the pre-included files, which must not be looked up beside the wrapper either.
std::string source_file_text(const Request& request);

/// Translates NVRTC's commonest options to clang's, so that one spec serves both compilers.
std::vector<std::string> clang_options(const Request& request);

}  // namespace cubin::compiler
