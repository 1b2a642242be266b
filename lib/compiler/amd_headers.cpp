#include "compiler/amd_headers.hpp"

#include "compiler/hip_headers.hpp"
#include "support/format.hpp"

namespace cubin::compiler {
namespace {

/// ROCm releases differ in which of these macros they define.
std::string default_macro(std::string_view head, std::string_view value) {
  return formatted("#ifndef {}\n#define {} {}\n#endif\n", head.substr(0, head.find('(')), head, value);
}

std::string range_macros(std::string_view name, std::string_view unsigned_name, int bits) {
  return default_macro(formatted("{}_MAX", name), formatted("__INT{}_MAX__", bits)) +
         default_macro(formatted("{}_MIN", name), formatted("(-__INT{}_MAX__ - 1)", bits)) +
         default_macro(formatted("{}_MAX", unsigned_name), formatted("__UINT{}_MAX__", bits));
}

}  // namespace

std::string amd_assert_header() {
  return R"(#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#endif
)";
}

std::string amd_limits_header() {
  std::string text =
      default_macro("CHAR_BIT", "8") + range_macros("SCHAR", "UCHAR", 8) + range_macros("CHAR", "UCHAR", 8);
  for (const auto& [name, bits] : {std::pair("SHRT", 16), {"INT", 32}, {"LONG", 64}, {"LLONG", 64}})
    text += range_macros(name, formatted("U{}", name), bits);
  return text;
}

std::string amd_stdint_header() {
  std::string text = formatted("#pragma once\n#include <{}>\n", kPreludeName) + range_macros("PTRDIFF", "SIZE", 64) +
                     range_macros("INTPTR", "UINTPTR", 64);
  for (const int bits : {8, 16, 32, 64}) {
    text += range_macros(formatted("INT{}", bits), formatted("UINT{}", bits), bits);
    text += default_macro(formatted("INT{}_C(n)", bits), bits == 64 ? "n##LL" : "n");
    text += default_macro(formatted("UINT{}_C(n)", bits), bits == 64 ? "n##ULL" : bits == 32 ? "n##U" : "n");
    for (const char* kind : {"fast", "least"})
      text += formatted("typedef int{0}_t int_{1}{0}_t;\ntypedef uint{0}_t uint_{1}{0}_t;\n", bits, kind);
  }
  return text;
}

std::vector<Header> built_in_hip_headers() {
  std::string runtime = default_macro("__HIP_PLATFORM_AMD__", "1");
  for (const auto& [head, value] : hip_macros()) runtime += default_macro(head, value);
  std::vector<Header> headers{{"cuda_fp16.h", "\n"}, {"cuda_runtime.h", "\n"}};
  for (const Header& header : hip_headers())
    headers.push_back({header.name, header.name == kHipRuntimeName ? runtime : "\n"});
  return headers;
}

}  // namespace cubin::compiler
