#pragma once

#include <cstdint>
#include <string>

namespace cubin::embed {

enum class Visibility : std::uint8_t {
  hidden,      ///< Two shared libraries that embed the same name each keep their own.
  protect,     ///< Exported, but each library still uses its own.
  by_default,  ///< Exported, and all libraries use the first definition.
};

/// The section that the data goes into, and the visibility of its symbols.
struct Placement {
  std::string section{};  ///< If empty, each blob gets its own section, which --gc-sections can drop.
  std::uint64_t alignment = 16;
  Visibility visibility = Visibility::hidden;
  bool is_writable = false;
  bool is_loaded = true;  ///< Otherwise it is only in the file, as debug information is.
};

/// Parses text such as 64 or 0x1000, which must be a power of two.
std::uint64_t parse_alignment(std::string_view text);

/// Refuses a name that assemblers would misread, or that means something else to a linker.
void check_section_name(std::string_view name);

}  // namespace cubin::embed
