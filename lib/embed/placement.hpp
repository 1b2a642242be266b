#pragma once

#include <cstdint>
#include <string>

namespace cubin::embed {

enum class Visibility : std::uint8_t {
  hidden,      ///< Two shared libraries that embed the same name each keep their own.
  protect,     ///< The same, but others can see it too.
  by_default,  ///< Exported, and the first library's replaces the rest.
};

/// Where the data goes, and who sees it.
struct Placement {
  std::string section{};  ///< Empty for a read-only section of each blob's own, which --gc-sections can drop.
  std::uint64_t alignment = 16;
  Visibility visibility = Visibility::hidden;
  bool is_writable = false;
  bool is_loaded = true;  ///< Otherwise it is only in the file, as debug information is.
};

/// From text such as 64 or 0x1000. Refuses what is no power of two.
std::uint64_t parse_alignment(std::string_view text);

/// Refuses a name that assemblers would misread, or that means something else to a linker.
void check_section_name(std::string_view name);

}  // namespace cubin::embed
