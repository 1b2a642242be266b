#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cubin {

namespace detail {
std::string format_erased(fmt::string_view pattern, fmt::format_args values);
}  // namespace detail

/// fmt::format, with the formatting engine compiled once instead of in every file. Distributions ship fmt only as
/// headers and a shared library, and the tool must not need the latter.
template <typename... Values>
std::string formatted(fmt::format_string<const Values&...> pattern, const Values&... values) {
#if FMT_VERSION >= 100000
  return detail::format_erased(pattern.get(), fmt::make_format_args(values...));
#else
  return detail::format_erased(pattern, fmt::make_format_args(values...));
#endif
}

/// "1 argument", "3 arguments".
std::string counted(std::uint64_t count, std::string_view noun);

/// The text that `describe` gives for each item, with a separator between them.
template <typename Range, typename Describe>
std::string joined(const Range& items, std::string_view separator, const Describe& describe) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += before;
    text += describe(item);
    before = separator;
  }
  return text;
}

template <typename Range>
std::string joined(const Range& items, std::string_view separator) {
  return joined(items, separator, [](const auto& item) { return formatted("{}", item); });
}

/// As `joined`, but only the first `most` items, and then how many are left: "a, b, and 5 more".
template <typename Range, typename... Describe>
std::string joined_up_to(std::size_t most, const Range& items, std::string_view separator,
                         const Describe&... describe) {
  const std::span all(items);
  if (all.size() <= most) return joined(all, separator, describe...);
  return formatted("{}{}and {} more", joined(all.first(most), separator, describe...), separator, all.size() - most);
}

}  // namespace cubin
