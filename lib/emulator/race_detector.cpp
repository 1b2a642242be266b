#include "emulator/race_detector.hpp"

#include <algorithm>

namespace cubin::emulator {
namespace {

using Times = std::vector<std::uint32_t>;

void raise_to(Times& times, const Times& other) {
  for (std::size_t thread = 0; thread < times.size(); ++thread) times[thread] = std::max(times[thread], other[thread]);
}

}  // namespace

RaceDetector::RaceDetector(std::uint32_t threads, std::size_t bytes)
    : cells_(bytes), threads_(threads, {1, std::make_shared<const Times>(threads), nullptr}) {}

bool RaceDetector::is_over(const Visit& earlier, std::uint32_t for_thread) const {
  return earlier.thread == for_thread || earlier.time <= (*threads_[for_thread].knowledge)[earlier.thread];
}

std::optional<RaceDetector::Visit> RaceDetector::visit(Visit visit, std::size_t offset, std::size_t size,
                                                       const std::uint8_t* values) {
  visit.time = threads_[visit.thread].time;
  const auto races = [&](const Visit& earlier) {
    return !(earlier.is_strong && visit.is_strong) && !is_over(earlier, visit.thread);
  };
  for (std::size_t byte = 0; byte < size; ++byte) {
    Cell& cell = cells_[offset + byte];
    const bool repeats_value = values != nullptr && cell.value == values[byte];
    if (races(cell.write) && !repeats_value) return cell.write;
    if (!visit.is_write) {  // The first read is kept for as long as it could race; the second is the latest.
      cell.reads[is_over(cell.reads[0], visit.thread) ? 0 : 1] = visit;
      continue;
    }
    for (const Visit& read : cell.reads) {
      if (races(read)) return read;
    }
    cell.write = visit;
    cell.value = values != nullptr ? std::optional(values[byte]) : std::nullopt;
  }
  return std::nullopt;
}

RaceDetector::Knowledge RaceDetector::merged(const Knowledge& a, const Knowledge& b) {
  if (!a || !b || a == b) return a ? a : b;
  Times times = *a;
  raise_to(times, *b);
  return std::make_shared<const Times>(std::move(times));
}

RaceDetector::Knowledge RaceDetector::publish(std::uint32_t first_thread, Mask lanes, const Knowledge& knowledge) {
  Times times = knowledge ? *knowledge : Times(threads_.size());
  const Times* previous = nullptr;
  for_each_lane(lanes, [&](unsigned lane) {
    Thread& thread = threads_[first_thread + lane];
    if (thread.knowledge.get() != previous) raise_to(times, *thread.knowledge);
    previous = thread.knowledge.get();
    times[first_thread + lane] = thread.time++;
  });
  return std::make_shared<const Times>(std::move(times));
}

void RaceDetector::learn(std::uint32_t first_thread, Mask lanes, const Knowledge& knowledge) {
  Knowledge before;
  Knowledge after;
  for_each_lane(lanes, [&](unsigned lane) {
    Knowledge& known = threads_[first_thread + lane].knowledge;
    if (known != before) after = merged(before = known, knowledge);
    known = after;
  });
}

void RaceDetector::fence(std::uint32_t first_thread, Mask lanes) {
  const Knowledge of_all =
      publish(first_thread, lanes, nullptr);  // Coarser than one for each lane, and 32 times as cheap.
  for_each_lane(lanes, [&](unsigned lane) { threads_[first_thread + lane].at_last_fence = of_all; });
}

void RaceDetector::write_flag(std::uint32_t thread, std::uint64_t address, bool releases) {
  if (releases) {
    flags_[address] = publish(thread, 1, flags_[address]);
  } else if (const Knowledge& fenced = threads_[thread].at_last_fence) {
    flags_[address] = merged(flags_[address], fenced);
  }
}

void RaceDetector::read_flag(std::uint32_t thread, std::uint64_t address) {
  if (const auto flag = flags_.find(address); flag != flags_.end()) learn(thread, 1, flag->second);
}

}  // namespace cubin::emulator
