// NVIDIA's figures are those of the toolkit's cuda_occupancy.h and <cuda/devices>. AMD's are those of LLVM's back end.
#include "container/known_gpus.hpp"

#include <algorithm>
#include <array>

#include "support/error.hpp"

namespace cubin::container {
namespace {

struct NvidiaGpu {
  unsigned sm;
  GpuLimits limits;
};

constexpr auto kNvidiaGpus = std::to_array<NvidiaGpu>({
    {30, {48}},   {32, {48, 32768}}, {35, {48}},        {37, {48}},              // Kepler
    {50, {48}},   {52, {48}},        {53, {48, 32768}},                          // Maxwell
    {60, {48}},   {61, {48}},        {62, {48, 32768}},                          // Pascal
    {70, {96}},   {72, {96}},        {75, {64}},                                 // Volta and Turing
    {80, {163}},  {86, {99}},        {87, {163}},       {88, {99}}, {89, {99}},  // Ampere and Ada
    {90, {227}},                                                                 // Hopper
    {100, {227}}, {101, {227}},      {103, {227}},                               // Blackwell
    {107, {327}},  // Over 227 KiB is "oversized", which a launch must ask for.
    {110, {227}}, {120, {99}},       {121, {99}},
});

struct AmdGroup {
  std::string_view generic;
  std::string_view processors;  ///< Each has a space on both sides.
  std::uint32_t shared_kibibytes = 64;
};

constexpr auto kAmdGroups = std::to_array<AmdGroup>({
    {"", " gfx600 gfx601 gfx602 ", 32},
    {"gfx9-generic", " gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c "},
    {"gfx9-4-generic", " gfx940 gfx941 gfx942 "},
    {"gfx9-4-generic", " gfx950 ", 160},
    {"gfx10-1-generic", " gfx1010 gfx1011 gfx1012 gfx1013 "},
    {"gfx10-3-generic", " gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 "},
    {"gfx11-generic", " gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154 "},
    {"gfx11-7-generic", " gfx1170 gfx1171 gfx1172 "},
    {"gfx12-generic", " gfx1200 gfx1201 "},
    {"gfx12-5-generic", " gfx1250 gfx1250-strict gfx1251 ", 320},
    {"gfx13-generic", " gfx1310 ", 192},
});

/// A generic target gets the first of its groups, which has the lowest limits.
AmdGroup group_of(std::string_view processor) {
  const auto* const found = std::ranges::find_if(kAmdGroups, [&](const AmdGroup& group) {
    return group.generic == processor || group.processors.find(formatted(" {} ", processor)) != std::string_view::npos;
  });
  return found != kAmdGroups.end() ? *found : AmdGroup{};
}

}  // namespace

GpuLimits limits_of(const Architecture& architecture) {
  if (architecture.is_amd()) return {group_of(amd_processor(architecture.gfx)).shared_kibibytes};
  const auto* const later = std::ranges::upper_bound(kNvidiaGpus, architecture.sm, {}, &NvidiaGpu::sm);
  return later == kNvidiaGpus.begin() ? later->limits : std::prev(later)->limits;
}

bool is_known_sm(unsigned sm) { return std::ranges::binary_search(kNvidiaGpus, sm, {}, &NvidiaGpu::sm); }

void check_suffix(const Architecture& architecture) {
  using enum Architecture::Suffix;
  if (architecture.suffix != none && architecture.sm < (architecture.suffix == specific ? 90 : 100))
    refuse("there is no {}; the `a` variants start at sm_90, and the `f` ones at sm_100", architecture.text());
}

std::string_view generic_target_of(std::string_view processor) { return group_of(processor).generic; }

}  // namespace cubin::container
