#pragma once

#include "emulator/races/history.hpp"

namespace cubin::emulator::races {

/// Copies of a speculating task's accesses to regions, kept until their histories may have them (Transaction::defer).
class DeferredAccesses {
 public:
  /// It is called only when the task is the oldest.
  using HistoryOf = std::function<History&(const Region&)>;

  DeferredAccesses(Transaction& transaction, HistoryOf history_of)
      : transaction_(transaction), history_of_(std::move(history_of)) {}

  void add(const Region& region, const NewAccess& access);

 private:
  struct Copy {
    Copy(const Region& accessed, const NewAccess& access, std::size_t values_before, std::size_t context_index)
        : offsets(access.offsets),
          record(access.record),
          lanes(access.lanes),
          proxy(access.proxy),
          region(&accessed),
          base(access.base),
          memory(access.memory),
          first_value(values_before),
          context(context_index) {}

    VectorRegister offsets;
    Record record;
    Mask lanes;
    Proxy proxy;
    const Region* region;
    std::uint64_t base;
    const std::uint8_t* memory;
    std::size_t first_value;
    std::size_t context;
  };

  /// Clocks are slow to copy, and accesses in a row mostly have the same.
  struct Context {
    Knowledge knowledge;
    Clock acquired;
  };

  /// Accesses that are one piece of deferred work. A write starts a batch, since it must see memory as it was just
  /// then.
  struct Batch {
    std::size_t first;
    std::size_t end;
    std::size_t position;  ///< In the transaction's deferred work, from 1.
  };

  void replay(const Batch& batch) const;

  Transaction& transaction_;
  HistoryOf history_of_;
  std::uint64_t attempt_ = 0;
  std::vector<Copy> accesses_;
  Bytes values_;
  std::vector<Context> contexts_;
  std::vector<Batch> batches_;
};

}  // namespace cubin::emulator::races
