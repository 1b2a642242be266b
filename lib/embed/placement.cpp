#include "embed/placement.hpp"

#include <bit>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::embed {

std::uint64_t parse_alignment(std::string_view text) {
  constexpr std::uint64_t kMaxAlignment = std::uint64_t{1} << 28;  // gcc's limit.
  const std::optional<std::uint64_t> alignment = parse_c_integer(text);
  if (!alignment || !std::has_single_bit(*alignment) || *alignment > kMaxAlignment) {
    refuse("an alignment is a power of two from 1 to 2^28, not `{}`", text);
  }
  return *alignment;
}

void check_section_name(std::string_view name) {
  const auto is_allowed = [](char c) { return is_identifier_part(c) || c == '.' || c == '-' || c == '$'; };
  if (name.empty() || !std::all_of(name.begin(), name.end(), is_allowed)) {
    refuse("`{}` is not a section name: those have letters, digits, `.`, `_`, `-` and `$`", name);
  }
  for (const std::string_view reserved :
       {".bss", ".tbss", ".tdata", ".symtab", ".strtab", ".shstrtab", ".eh_frame", ".init", ".fini", ".ctors", ".dtors",
        ".preinit_array", ".init_array", ".fini_array", ".note.GNU-stack", ".note.gnu.property"}) {
    if (name.starts_with(reserved) && (name.size() == reserved.size() || name[reserved.size()] == '.')) {
      refuse("section {} has a meaning to linkers, and cannot hold the data", name);
    }
  }
}

}  // namespace cubin::embed
