// NVRTC has no standard library. These headers take its place, so that source written for nvcc compiles unchanged.
#pragma once

#include <string>
#include <vector>

namespace cubin::compiler {

struct Header {
  std::string name;
  std::string text;
};

/// The one among them that defines int64_t and its kin, to be included before the source.
inline constexpr const char* kPreludeName = "cubin_prelude.h";

const std::vector<Header>& standard_headers();

}  // namespace cubin::compiler
