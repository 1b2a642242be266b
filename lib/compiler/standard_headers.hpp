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

/// The one among them that defines int64_t and its kin, to be included before the source.
inline constexpr const char* kPreludeName = "cubin_prelude.h";

/// For NVRTC.
const std::vector<Header>& standard_headers();

/// The text that defines a name which nvcc knows without an include, such as INT_MAX or uint. Empty for other names.
std::optional<std::string> implicit_definition(std::string_view name);

/// For hiprtc.
const std::vector<Header>& amd_headers();

/// As both compilers take them. It views the headers.
struct HeaderLists {
  std::vector<const char*> names;
  std::vector<const char*> texts;
};

/// The `given` ones, and those built in that they do not replace.
HeaderLists header_lists(const std::map<std::string, std::string>& given, const std::vector<Header>& built_in);

}  // namespace cubin::compiler
