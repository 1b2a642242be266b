// A request in the form that hiprtc takes, so that it means what it does to NVRTC and hipcc.
#pragma once

#include "cubin/compiler.hpp"

namespace cubin::compiler {

// hiprtc's name expressions fail for a cast, or a typedef among the arguments. So a variable points to each instance,
// and the linker's relocation of that variable tells the symbol.
inline constexpr std::string_view kInstancePrefix = "__cubin_instance_";

/// What messages call the text around the source, and the list of instances in it.
inline constexpr std::string_view kWrapperName = "<options>";
inline constexpr std::string_view kInstancesName = "<kernel names>";

/// hiprtc puts the text that it is given among files of its own, where `#include "../include/math.h"` would find one of
/// those. So that text is a wrapper, which includes the source under this name, from a folder with nothing near it.
inline constexpr const char* kSourceFileName = "__cubin_source.hip";

/// Each of these suits some source and breaks other.
struct Dialect {
  bool has_prelude = true;
  bool defaults_to_device = false;  ///< For functions that are not marked, as with NVRTC.
};

std::string wrapper_text(const Request& request, Dialect dialect);

/// After the files that options include, which must not be sought beside the wrapper either.
std::string source_file_text(const Request& request);

/// NVRTC's commonest options are given in clang's words, so that one spec serves both.
std::vector<std::string> clang_options(const Request& request);

}  // namespace cubin::compiler
