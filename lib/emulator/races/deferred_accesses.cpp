#include "emulator/races/deferred_accesses.hpp"

namespace cubin::emulator::races {

[[gnu::noinline]] void DeferredAccesses::add(const Region& region, const NewAccess& access) {
  constexpr std::size_t kMostInBatch = 4;  // The transaction limits its memory by counting batches.
  if (std::exchange(attempt_, transaction_.attempt()) != transaction_.attempt()) {
    accesses_.clear();
    values_.clear();
    contexts_.clear();
    batches_.clear();
  }
  if (contexts_.empty() || contexts_.back().knowledge != access.knowledge ||
      contexts_.back().acquired != access.acquired)
    contexts_.push_back({access.knowledge, access.acquired});
  accesses_.emplace_back(region, access, values_.size(), contexts_.size() - 1);
  if (access.values != nullptr) append(values_, {access.values, std::size_t{kWarpSize} * access.record.size});

  if (access.values == nullptr && !batches_.empty()) {
    Batch& last = batches_.back();
    if (last.position == transaction_.deferred_count() && last.end - last.first < kMostInBatch) {
      ++last.end;
      return;
    }
  }
  batches_.push_back({accesses_.size() - 1, accesses_.size(), transaction_.deferred_count() + 1});
  transaction_.defer([this, number = batches_.size() - 1] { replay(batches_[number]); });
}

void DeferredAccesses::replay(const Batch& batch) const {
  for (const Copy& copy : std::span(accesses_).subspan(batch.first, batch.end - batch.first)) {
    const Context& context = contexts_[copy.context];
    history_of_(*copy.region)
        .add({copy.record, copy.lanes, copy.base, copy.offsets, copy.memory, values_.data() + copy.first_value,
              context.knowledge, copy.proxy, context.acquired});
  }
}

}  // namespace cubin::emulator::races
