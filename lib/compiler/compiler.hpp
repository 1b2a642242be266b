// CUDA source to GPU code, through NVRTC. It needs no GPU and no driver.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace cubin::compiler {

struct Request {
  std::string source;
  std::string name;                           ///< What messages and __FILE__ call the source.
  std::string architecture;                   ///< Such as "sm_90a". An -arch among the options wins.
  std::vector<std::string> options;           ///< NVRTC's, such as -DSTEP=2 and -Iinclude.
  std::vector<std::string> name_expressions;  ///< Template kernels to instantiate, such as "scale<float>".

  bool keeps_lines = false;  ///< Marks the code with the source lines that it came from.

  friend auto operator<=>(const Request&, const Request&) = default;
};

struct Output {
  Bytes cubin;  ///< Empty for a virtual architecture, or one newer than the compiler.
  std::string ptx;
  std::map<std::string, std::string> symbols;  ///< For each name expression.
};

/// The toolkit's headers and the common standard ones can be included, and int64_t and its kin need no include.
/// An error in the source is thrown as `invalid`, with the compiler's log; no usable NVRTC as `unsupported`.
Output compile(const Request& request);

}  // namespace cubin::compiler
