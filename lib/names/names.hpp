// Matches the names that people give kernels against symbols. The launcher and the tool share these rules, but each
// passes its own demangler: the launcher may not use LLVM's.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cubin::names {

/// A C++ name and its parameter types. A symbol that is not mangled has only a `name`.
struct Signature {
  std::string name;                                    ///< "ops::scale<float>"
  std::optional<std::vector<std::string>> parameters;  ///< {"float*", "float"}

  /// "ops::scale<float>(float*, float)"
  [[nodiscard]] std::string text() const;
};

using Demangler = Signature (*)(const std::string& symbol);

/// The demanglers recurse without a limit, so longer symbols are left mangled.
inline constexpr std::size_t kMaxSymbolLength = 20000;

/// Splits a C++ name, with or without its parameter list. A return type is dropped.
Signature parse_signature(std::string_view text);

/// Splits a list in brackets at its outermost commas: "(float*, Pair<int, int>)" has two items.
std::vector<std::string> split_list(std::string_view list);

/// A spelling in which `const int64_t*` equals `long const *`, and `128` equals `128u`.
std::string canonical(std::string_view text);

/// Removes the scopes that source code cannot name: anonymous namespaces, and nvcc's namespace for static symbols.
std::string as_declared(std::string name);

/// "ops::scale" for "ops::scale<float, 4>".
std::string_view without_template_arguments(std::string_view name);

/// Whether the name has a `*` where C++ allows none, so that it can only be a wildcard.
bool is_pattern(std::string_view wanted);

/// Whether the C++ name `wanted` matches `actual` at all, wildcards aside.
bool may_mean(std::string_view wanted, const Signature& actual);

/// The indexes of the symbols that match `wanted` best. It is a symbol, or a C++ name that may leave out namespaces,
/// template arguments and parameters, and may use other spellings of types. If nothing matches, `*` is a wildcard.
std::vector<std::size_t> find_symbols(std::span<const std::string_view> symbols, std::string_view wanted,
                                      Demangler demangle);

}  // namespace cubin::names
