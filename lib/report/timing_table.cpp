#include "report/timing_table.hpp"

#include "support/format.hpp"

namespace cubin::report {
namespace {

constexpr Table::Alignment kNumber = Table::Alignment::right;

std::string percentage(double share) { return share == 0 ? "" : formatted("{:.0f}%", 100 * share); }

/// The speed-up with a cold cache, then with a hot one.
std::string speed_ups(const Figures& own, const std::optional<Figures>& other) {
  return other ? formatted("{:.2f}x {:.2f}x", other->cold_us / own.cold_us, other->hot_us / own.hot_us) : "";
}

}  // namespace

std::string figure(double value) { return value == 0 ? "" : formatted("{:.{}f}", value, value < 100 ? 2 : 0); }

TimingTable::TimingTable()
    : table_({{"Case"},
              {"Kernel"},
              {"Cold us", kNumber},
              {"Hot us", kNumber},
              {"Noise", kNumber},
              {"GB/s", kNumber},
              {"Of peak", kNumber},
              {"GFLOP/s", kNumber},
              {"Other cold", kNumber},
              {"Other hot", kNumber},
              {"Speed-up", kNumber},
              {"Over baseline", kNumber}}) {}

void TimingTable::add(const Result& result) {
  for (const Timing& timing : result.timings) {
    const Figures& own = timing.own;
    const Figures other = timing.other.value_or(Figures());
    table_.add_row({result.name, timing.kernel, figure(own.cold_us), figure(own.hot_us),
                    formatted("{:.1f}%", 100 * own.noise), figure(timing.per_second(timing.bytes) / 1e9),
                    percentage(timing.share_of_peak()), figure(timing.per_second(timing.flops) / 1e9),
                    figure(other.cold_us), figure(other.hot_us), speed_ups(own, timing.other),
                    speed_ups(own, timing.baseline)});
    is_empty_ = false;
  }
}

}  // namespace cubin::report
