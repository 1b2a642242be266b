// NVRTC and hiprtc have no standard library. These headers take its place, so that source written for nvcc or hipcc
// compiles unchanged.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cubin::compiler {

struct Header {
  std::string name;
  std::string text;
};

/// The header that defines int64_t and the other fixed-width types. It is included before the source.
inline constexpr const char* kPreludeName = "cubin_prelude.h";

/// For NVRTC.
const std::vector<Header>& standard_headers();

/// The text that defines a name which nvcc knows without an include, such as INT_MAX or uint. Empty for other names.
std::optional<std::string> implicit_definition(std::string_view name);

/// For hiprtc.
const std::vector<Header>& amd_headers();

/// Parallel arrays, as NVRTC and hiprtc take them. They point into the headers' strings.
struct HeaderLists {
  std::vector<const char*> names;
  std::vector<const char*> texts;
};

/// The `given` headers, and the built-in ones that they do not replace.
HeaderLists header_lists(const std::map<std::string, std::string>& given, const std::vector<Header>& built_in);

}  // namespace cubin::compiler
