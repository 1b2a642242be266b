// The rules for AMD targets follow LLVM's user guide for the AMDGPU back end.
#include "container/architecture.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "support/format.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace cubin::container {
namespace {

constexpr std::array<std::string_view, 2> kAmdFeatures{":sramecc", ":xnack"};

bool is_in_generic_family(std::string_view family, std::string_view processor) {
  constexpr auto kMembers =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"gfx9-generic", "gfx90?"},
                                                                    {"gfx9-4-generic", "gfx94?"},
                                                                    {"gfx9-4-generic", "gfx950"},
                                                                    {"gfx10-1-generic", "gfx101?"},
                                                                    {"gfx10-3-generic", "gfx103?"},
                                                                    {"gfx11-generic", "gfx11??"},
                                                                    {"gfx12-generic", "gfx120?"}});
  if (processor == "gfx908" || processor == "gfx90a") return false;
  return std::any_of(kMembers.begin(), kMembers.end(), [&](const auto& each) {
    return each.first == family && matches_glob(std::string(each.second), std::string(processor));
  });
}

/// The feature's setting in the target: '+', '-', or 0 if it is left out.
char setting_of(std::string_view feature, std::string_view target) {
  const std::size_t at = target.find(feature);
  return at != std::string_view::npos && at + feature.size() < target.size() ? target[at + feature.size()] : '\0';
}

}  // namespace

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
  if (sm == 0) return "any";  // A file of Tile IR names none.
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

std::string_view amd_processor(std::string_view target) { return target.substr(0, target.find(':')); }

bool is_amd_target(std::string_view text) {
  std::string_view number = amd_processor(text);
  std::size_t length = number.size();
  if (!number.starts_with("gfx")) return false;
  number.remove_prefix(3);
  const bool is_generic = number.ends_with("-generic");
  if (is_generic) number = number.substr(0, number.rfind('-'));
  if (number.size() < (is_generic ? 1 : 3) || number.size() > 4) return false;
  if (number.find_first_not_of(is_generic ? "0123456789-" : "0123456789abcdef") != std::string_view::npos) return false;
  for (const std::string_view feature : kAmdFeatures) {
    const char setting = setting_of(feature, text);
    if (setting == '+' || setting == '-') length += feature.size() + 1;
  }
  return length == text.size();
}

bool amd_code_runs_on(std::string_view target, std::string_view gpu) {
  const std::string_view processor = amd_processor(target);
  if (processor != amd_processor(gpu) && !is_in_generic_family(processor, amd_processor(gpu))) return false;
  return std::all_of(kAmdFeatures.begin(), kAmdFeatures.end(), [&](std::string_view feature) {
    const char wanted = setting_of(feature, target);
    const char present = setting_of(feature, gpu);
    return wanted == 0 || present == 0 || wanted == present;
  });
}

}  // namespace cubin::container
