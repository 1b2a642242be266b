#include "compiler/standard_headers.hpp"

#include <initializer_list>

#include "compiler/amd_headers.hpp"
#include "compiler/hip_headers.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

// The same types as the toolkit's <cuda/std/cstdint> picks, so that a source may include both.
constexpr const char* kPrelude = R"(#pragma once
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef long long intptr_t;
typedef unsigned long long uintptr_t;
)";

constexpr const char* kFloatLimits = R"(#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_EPSILON 0x1p-23f
#define FLT_TRUE_MIN 0x1p-149f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_EPSILON 0x1p-52
#define DBL_TRUE_MIN 0x1p-1074
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#endif
)";

constexpr const char* kMathConstants = R"(#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
)";

// One definition on each line. implicit_definition() also searches kPrelude and kMathConstants.
constexpr const char* kImplicitNames = R"(#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000)
#define HUGE_VALF __builtin_bit_cast(float, 0x7f800000)
#define MAXFLOAT 0x1.fffffep127f
#define CHAR_BIT 8
#define CHAR_MIN (char(-1) < 0 ? -128 : 0)
#define CHAR_MAX (char(-1) < 0 ? 127 : 255)
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-9223372036854775807L - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-9223372036854775807LL - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define NULL 0
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;
typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned int u_int;
typedef unsigned long u_long;
typedef unsigned char u_int8_t;
typedef unsigned short u_int16_t;
typedef unsigned int u_int32_t;
typedef unsigned long u_int64_t;
typedef float float_t;
typedef double double_t;
)";

using Names = std::initializer_list<const char*>;

/// A C header. NVRTC has the `built_in` names already; libcu++ adds the macros and the rest, where it is installed.
std::string c_header(std::string_view libcudacxx_name, Names built_in) {
  std::string text = formatted("#pragma once\n#include <{}>\n", kPreludeName);
  if (!libcudacxx_name.empty()) {
    text += formatted("#if __has_include(<cuda/std/{0}>)\n#include <cuda/std/{0}>\n#endif\n", libcudacxx_name);
  }
  const auto declaration = [](const char* name) { return formatted("using ::{};", name); };
  return text + formatted("namespace std {{ {} }}\n", joined(built_in, " ", declaration));
}

/// A C++ header, as libcu++ has it.
std::string cpp_header(std::string_view name) {
  return formatted("#pragma once\n#include <cuda/std/{}>\nnamespace std {{ using namespace ::cuda::std; }}\n", name);
}

std::string math_header() {
  // Not libcu++'s <cmath>: it takes half a second to compile, and NVRTC has the functions built in.
  return c_header("", {"abs",     "acos",      "acosh",     "asin",     "asinh",     "atan",  "atan2",  "atanh",
                       "cbrt",    "ceil",      "copysign",  "cos",      "cosh",      "erf",   "erfc",   "exp",
                       "exp2",    "expm1",     "fabs",      "fdim",     "floor",     "fma",   "fmax",   "fmin",
                       "fmod",    "frexp",     "hypot",     "isfinite", "isinf",     "isnan", "ldexp",  "lgamma",
                       "llrint",  "llround",   "log",       "log10",    "log1p",     "log2",  "lrint",  "lround",
                       "modf",    "nearbyint", "nextafter", "pow",      "remainder", "rint",  "round",  "scalbn",
                       "signbit", "sin",       "sinh",      "sqrt",     "tan",       "tanh",  "tgamma", "trunc"}) +
         R"(#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef NAN
#define CUBIN_DEFINED_NAN
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)INFINITY)
#define HUGE_VALF INFINITY
#endif
#ifndef M_PI
)" + kMathConstants +
         "#endif\n";
}

/// Our <cmath> declares the built-in functions in std, which hides libcu++'s complex overloads. Forwarding templates
/// make those visible again, and lose to any better match.
std::string complex_header() {
  const Names overloaded{"abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh",
                         "exp", "log",  "log10", "pow",  "sin",   "sinh", "sqrt",  "tan", "tanh"};
  const auto declaration = [](const char* name) {
    return formatted(
        "template <class... A> __device__ auto {0}(const A&... a) -> decltype(::cuda::std::{0}(a...)) {{ return "
        "::cuda::std::{0}(a...); }}\n",
        name);
  };
  return "#ifdef CUBIN_DEFINED_NAN\n#undef CUBIN_DEFINED_NAN\n#undef INFINITY\n#undef NAN\n#endif\n" +
         cpp_header("complex") +
         formatted("#include <math.h>\nnamespace std {{\n{}}}\n", joined(overloaded, "", declaration));
}

std::vector<Header> c_headers(bool is_for_amd) {
  std::vector<Header> headers;
  const auto add_c = [&](std::string_view stem, const std::string& text) {
    headers.push_back({formatted("{}.h", stem), text});
    headers.push_back({formatted("c{}", stem), formatted("#include <{}.h>\n", stem)});
  };
  add_c("assert", is_for_amd ? amd_assert_header() : c_header("", {}));
  add_c("float", kFloatLimits);
  add_c("limits", is_for_amd ? amd_limits_header() : c_header("climits", {}));
  add_c("math", math_header());
  add_c("stddef", c_header(is_for_amd ? "" : "cstddef", {"size_t", "ptrdiff_t"}));
  add_c("stdint",
        (is_for_amd ? amd_stdint_header() : "") +
            c_header(is_for_amd ? "" : "cstdint", {"int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t",
                                                   "uint32_t", "uint64_t", "intptr_t", "uintptr_t", "size_t"}));
  add_c("stdio", c_header("", {"printf", "size_t"}));
  add_c("stdlib", c_header("", {"abs", "malloc", "free", "size_t"}));
  add_c("string", c_header("", {"memcpy", "memset", "size_t"}));
  return headers;
}

std::vector<Header> make_amd_headers() {
  std::vector<Header> headers = c_headers(/*is_for_amd=*/true);
  headers.push_back({kPreludeName, formatted("{}typedef long ptrdiff_t;\n", kPrelude)});
  for (Header& header : built_in_hip_headers()) headers.push_back(std::move(header));
  return headers;
}

std::vector<Header> make_headers() {
  std::vector<Header> headers = c_headers(/*is_for_amd=*/false);
  headers.push_back({kPreludeName, kPrelude});
  for (Header& header : hip_headers()) headers.push_back(std::move(header));
  for (const char* name : {"array", "atomic", "bit", "concepts", "functional", "iterator", "limits", "numbers",
                           "numeric", "optional", "span", "tuple", "type_traits", "utility", "variant"}) {
    headers.push_back({name, cpp_header(name)});
  }
  headers.push_back({"complex", complex_header()});
  // libcu++ has the algorithms before it has a public <algorithm>.
  headers.push_back({"algorithm", formatted("#if __has_include(<cuda/std/algorithm>)\n{}#else\n{}#endif\n",
                                            cpp_header("algorithm"), cpp_header("__algorithm_"))});
  return headers;
}

}  // namespace

const std::vector<Header>& standard_headers() {
  static const std::vector<Header> headers = make_headers();
  return headers;
}

std::optional<std::string> implicit_definition(std::string_view name) {
  if (name == "std") return "#include <math.h>\n#include <stdlib.h>";
  if (name.starts_with("M_") && name.ends_with('f')) {  // glibc has each constant as a float too.
    const std::optional<std::string> line = implicit_definition(name.substr(0, name.size() - 1));
    return line ? std::optional(formatted("#define {}{}f", name, line->substr(line->rfind(' ')))) : std::nullopt;
  }
  for (std::string& line : split(formatted("{}{}{}", kPrelude, kMathConstants, kImplicitNames), '\n')) {
    if (line.starts_with(formatted("#define {} ", name)) || line.starts_with(formatted("#define {}(", name)) ||
        line.ends_with(formatted(" {};", name)))
      return std::move(line);
  }
  return std::nullopt;
}

const std::vector<Header>& amd_headers() {
  static const std::vector<Header> headers = make_amd_headers();
  return headers;
}

HeaderLists header_lists(const std::map<std::string, std::string>& given, const std::vector<Header>& built_in) {
  HeaderLists lists;
  const auto add = [&](const std::string& name, const std::string& text) {
    lists.names.push_back(name.c_str());
    lists.texts.push_back(text.c_str());
  };
  for (const auto& [name, text] : given) add(name, text);
  for (const auto& [name, text] : built_in) {
    if (!given.contains(name)) add(name, text);
  }
  return lists;
}

}  // namespace cubin::compiler
