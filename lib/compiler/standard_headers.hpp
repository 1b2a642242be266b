// NVRTC and hiprtc have no standard library. These headers take its place, so that source written for nvcc or hipcc
// compiles unchanged.
#pragma once

#include <map>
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
