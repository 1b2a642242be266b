// The facts are those of LLVM's user guide for the AMDGPU back end.
#include "container/amd_target.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "support/glob.hpp"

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

/// '+', '-', or 0 if it is left out.
char setting_of(std::string_view feature, std::string_view target) {
  const std::size_t at = target.find(feature);
  return at != std::string_view::npos && at + feature.size() < target.size() ? target[at + feature.size()] : '\0';
}

}  // namespace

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
