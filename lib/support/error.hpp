#pragma once

#include "cubin/error.hpp"
#include "support/format.hpp"

namespace cubin {

/// The machine ran out of memory, processes or the like. Another attempt may succeed, so this is never remembered.
struct Shortage : Error {
  explicit Shortage(const std::string& message) : Error(ErrorKind::unsupported, message) {}
};

/// Throws an `invalid` Error: the input is wrong, on any machine (exit 2).
template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<const Values&...> pattern, const Values&... values) {
  throw Error(ErrorKind::invalid, formatted(pattern, values...));
}

/// Throws an `unsupported` Error: the input may be right, but this machine cannot run it (exit 3).
template <typename... Values>
[[noreturn]] void unsupported(fmt::format_string<const Values&...> pattern, const Values&... values) {
  throw Error(ErrorKind::unsupported, formatted(pattern, values...));
}

/// Runs `work`. An Error that it throws gains the prefix "context: ", which is how low-level code that knows the cause
/// and high-level code that knows the file make one message.
template <typename Work>
decltype(auto) in_context(std::string_view context, const Work& work) {
  try {
    return work();
  } catch (const Shortage& shortage) {
    throw Shortage(formatted("{}: {}", context, shortage.what()));
  } catch (const Error& error) {
    throw Error(error.kind(), formatted("{}: {}", context, error.what()));
  }
}

}  // namespace cubin
