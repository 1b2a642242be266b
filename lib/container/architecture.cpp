// The rules for AMD targets follow LLVM's user guide for the AMDGPU back end.
#include "container/architecture.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "container/known_gpus.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::container {
namespace {

constexpr std::array<std::string_view, 2> kAmdFeatures{":sramecc", ":xnack"};

/// CUDA 13 renamed sm_101 to sm_110.
unsigned by_current_name(unsigned sm) { return sm == 101 ? 110 : sm; }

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
  const unsigned built = by_current_name(sm);
  const unsigned device = by_current_name(device_sm);
  return device_sm >= sm && (suffix == Suffix::specific ? device == built : device / 10 == built / 10);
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
  if (is_generic || number.ends_with("-strict")) number = number.substr(0, number.rfind('-'));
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
  if (processor != amd_processor(gpu) && processor != generic_target_of(amd_processor(gpu))) return false;
  return std::all_of(kAmdFeatures.begin(), kAmdFeatures.end(), [&](std::string_view feature) {
    const char wanted = setting_of(feature, target);
    const char present = setting_of(feature, gpu);
    return wanted == 0 || present == 0 || wanted == present;
  });
}

}  // namespace cubin::container
