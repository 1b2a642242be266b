#include "container/architecture.hpp"

#include "container/amd_target.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::container {

std::optional<Architecture> Architecture::parse(std::string_view text) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  Architecture architecture;
  if (text.ends_with('a') || text.ends_with('f')) {
    architecture.suffix = text.back() == 'a' ? Suffix::specific : Suffix::family;
    text.remove_suffix(1);
  }
  const std::uint64_t sm = parse_unsigned(text).value_or(0);
  if (sm < 10 || sm > 999) return std::nullopt;
  architecture.sm = static_cast<unsigned>(sm);
  return architecture;
}

std::optional<Architecture> Architecture::parse_amd(std::string_view text) {
  return is_amd_target(text) ? std::optional(Architecture{.gfx = std::string(text)}) : std::nullopt;
}

std::string Architecture::text() const {
  if (is_amd()) return gfx;
  if (suffix == Suffix::none) return formatted("sm_{}", sm);
  return formatted("sm_{}{}", sm, suffix == Suffix::specific ? 'a' : 'f');
}

bool Architecture::machine_code_runs_on(unsigned device_sm) const {
  if (suffix == Suffix::specific) return device_sm == sm;
  return device_sm / 10 == sm / 10 && device_sm >= sm;
}

bool Architecture::ptx_runs_on(unsigned device_sm) const {
  return suffix == Suffix::none ? device_sm >= sm : machine_code_runs_on(device_sm);
}

}  // namespace cubin::container
