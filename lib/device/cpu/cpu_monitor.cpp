#include "device/cpu/cpu_monitor.hpp"

#include <algorithm>

#include "emulator/races/detector.hpp"

namespace cubin::device {

void CpuMonitor::run(emulator::Launch launch) {
  std::vector<emulator::ObserverFactory> observers;
  if (checks_.finds_races) observers.push_back(emulator::make_race_detector(launch, warnings_));
  launch.observers = observers;
  launch.tracks_unset = checks_.tracks_unset;
  emulator::run_grid(std::move(launch));
}

void CpuMonitor::mark_never_written(Address buffer, std::uint64_t size) {
  const emulator::Region& region = memory_.region_with(buffer, size);
  if (checks_.tracks_unset) region.storage->mark_never_written(buffer - region.address, size);
}

void CpuMonitor::mark_input(Address buffer) { memory_.region_with(buffer, 0).is_input = true; }

UnsetResults CpuMonitor::find_unset(Address buffer, std::uint64_t size) {
  const emulator::Region& region = memory_.region_with(buffer, size);
  if (!region.storage->has_sources()) return {};
  emulator::Storage copy(size);  // The origins are asked for when the buffer may be gone.
  copy.copy(0, *region.storage, buffer - region.address, size);
  UnsetResults results{Bytes(copy.unset(), copy.unset() + size), {}};
  for (std::uint64_t offset = 0; offset < size; ++offset) {
    if (!copy.source_at(offset)) results.bits[offset] = 0;  // Nothing was stored there.
  }
  results.origin_at = [&sites = memory_.unset_sites,
                       kept = std::make_shared<emulator::Storage>(std::move(copy))](std::uint64_t offset) {
    const emulator::UnsetSource source = kept->source_at(offset);
    return UnsetOrigin{sites.site_of(source).object, sites.describe(source)};
  };
  return results;
}

}  // namespace cubin::device
