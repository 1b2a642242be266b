// Blocks run to their end one after another, as far as anyone can tell (transaction.hpp). That cannot work for blocks
// that wait for later ones. So a cooperative launch, and any other from the point at which a block keeps polling,
// takes turns on one core among as many blocks as the emulated GPU could hold at once.
#include "emulator/grid.hpp"

#include <thread>

#include "emulator/address_map.hpp"
#include "emulator/block.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

// In steps. Below the first, starting threads does not pay; the second makes passing the turn a small part of a task.
constexpr std::uint64_t kWorkBeforeHelpers = 20'000;
constexpr std::uint64_t kWorkInTask = 40'000;
constexpr std::uint64_t kPollingRoundsBeforeSharing = 512;

/// By the limits of sm_90.
std::uint64_t max_resident_blocks(const Launch& launch) {
  std::uint64_t shared = kDynamicSharedBase + launch.dynamic_shared;
  for (const SharedVariable& variable : launch.program.shared_variables)
    shared += variable.address != 0 ? variable.size : 0;
  const std::uint64_t by_threads = kThreadsOnMultiprocessor / align_up(volume_of(launch.block), kWarpSize);
  return kMultiprocessors * std::clamp<std::uint64_t>(std::min(by_threads, (std::uint64_t{228} << 10) / shared), 1,
                                                      kBlocksOnMultiprocessor);
}

using Blocks = std::vector<std::unique_ptr<Block>>;

/// Tells when blocks that only poll have come back to a state that they were in before. It compares for a short while
/// after 2^k idle passes, so it costs a long wait next to nothing.
class CycleDetector {
 public:
  void reset() { passes_ = 0; }

  bool has_cycled(const Blocks& blocks) {
    constexpr std::uint64_t kFirstLook = 256;
    constexpr std::uint64_t kLongestCycle = 64;
    ++passes_;
    const std::uint64_t since_look = passes_ - std::bit_floor(passes_);
    if (passes_ < kFirstLook || since_look > kLongestCycle) return false;
    Fingerprint now;
    for (const auto& block : blocks) block->add_to(now);
    if (since_look == 0) remembered_ = now;
    return since_look != 0 && now == remembered_;
  }

 private:
  std::uint64_t passes_ = 0;
  Fingerprint remembered_;
};

/// `blocks` have started, and those from `next` on have not. The transaction has the turn.
void run_side_by_side(const Launch& launch, Transaction& transaction, Blocks blocks, std::uint64_t next) {
  const std::uint64_t total = volume_of(launch.grid);
  const std::uint64_t capacity = max_resident_blocks(launch);
  CycleDetector cycles;
  for (bool wants_another = true; !blocks.empty() || next < total;) {
    if (wants_another && next < total && blocks.size() < capacity) {
      blocks.emplace_back(std::make_unique<Block>(launch, transaction))->start(next++);
      cycles.reset();
    }
    wants_another = true;
    for (auto& block : blocks) {
      const Block::Round round = block->run_round();
      wants_another &= round.polled || round.is_finished;
      if (round.wrote_global || round.is_finished) cycles.reset();
      if (round.is_finished && next < total) {
        block->start(next++);
      } else if (round.is_finished) {
        block.reset();
      }
    }
    std::erase(blocks, nullptr);
    if (blocks.empty() || !cycles.has_cycled(blocks)) continue;
    const std::string unstarted = formatted("; {} cannot start, as the device holds {} of these at once",
                                            counted(total - next, "block"), capacity);
    throw Violation(Violation::Rule::deadlock, formatted("no thread can go on{}{}", next < total ? unstarted : "",
                                                         blocks.front()->describe_waiting()));
  }
}

class OrderedRun {
 public:
  explicit OrderedRun(const Launch& launch)
      : launch_(launch),
        workers_(std::min(usable_cores(), volume_of(launch.grid))),
        sequencer_(volume_of(launch.grid), workers_) {}

  void run() {
    Worker(*this, /*starts_helpers=*/true).work();
    helpers_.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  class Worker {
   public:
    Worker(OrderedRun& run, bool starts_helpers)
        : run_(run),
          transaction_(run.sequencer_, run.launch_.module.memory().regions().size()),
          starts_helpers_(starts_helpers) {}

    void work() noexcept {
      try {
        while (const std::optional<Task> task = run_.sequencer_.next_task(blocks_in_task_)) {
          transaction_.begin(*task);
          complete(*task);
          transaction_.commit();
        }
      } catch (const Cancelled&) {
        return;
      } catch (...) {
        std::call_once(run_.first_failure_, [this] { run_.failure_ = std::current_exception(); });
        run_.sequencer_.cancel();
      }
    }

   private:
    void complete(const Task& task) {
      try {
        attempt(task);
      } catch (const Conflict&) {
        attempt(task);
      }
    }

    void attempt(const Task& task) {
      try {
        for (std::uint64_t index = task.first_block; index < task.end_block; ++index) run_block(index);
      } catch (const Error&) {
        transaction_.take_turn();  // It counts only if no earlier block fails, and it was not caused by stale memory.
        throw;
      }
      transaction_.take_turn();
    }

    void run_block(std::uint64_t index) {
      if (!block_) block_ = std::make_unique<Block>(run_.launch_, transaction_);
      block_->start(index);
      for (std::uint64_t polling_rounds = 0;;) {
        const Block::Round round = block_->run_round();
        if (starts_helpers_ && work_done_ + block_->ticks() > kWorkBeforeHelpers) start_helpers();
        if (round.is_finished) break;
        transaction_.poll();
        if (round.polled && ++polling_rounds == kPollingRoundsBeforeSharing) finish_side_by_side(index);
      }
      work_done_ += block_->ticks();
      // It only doubles, since one block that exits at once says little about the rest.
      blocks_in_task_ = std::clamp<std::uint64_t>(kWorkInTask / block_->ticks(), 1, 2 * blocks_in_task_);
    }

    [[noreturn]] void finish_side_by_side(std::uint64_t index) {
      transaction_.take_turn();
      run_.sequencer_.cancel();
      Blocks blocks;
      blocks.push_back(std::move(block_));
      run_side_by_side(run_.launch_, transaction_, std::move(blocks), index + 1);
      throw Cancelled();
    }

    void start_helpers() {
      starts_helpers_ = false;
      for (std::size_t started = 1; started < run_.workers_; ++started) {
        run_.helpers_.emplace_back([&run = run_] { Worker(run, false).work(); });
      }
    }

    OrderedRun& run_;
    Transaction transaction_;
    std::unique_ptr<Block> block_;
    bool starts_helpers_;
    std::uint64_t work_done_ = 0;
    std::uint64_t blocks_in_task_ = 1;
  };

  const Launch& launch_;
  std::size_t workers_;
  Sequencer sequencer_;
  std::once_flag first_failure_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

void run_cooperatively(Launch& launch) {
  if (const std::uint64_t capacity = max_resident_blocks(launch); volume_of(launch.grid) > capacity) {
    unsupported("a cooperative launch needs all its {} blocks resident at once, but the CPU device holds {} of these",
                volume_of(launch.grid), capacity);
  }
  Memory& memory = launch.module.memory();
  const Memory::Allocation workspace(memory, {"the grid's barrier", 64});
  launch.grid_workspace = workspace.address();
  Sequencer sequencer(0, 1);
  Transaction transaction(sequencer, memory.regions().size());
  run_side_by_side(launch, transaction, {}, 0);
}

}  // namespace

void run_grid(Launch launch) {
  if (launch.cooperative) return run_cooperatively(launch);
  OrderedRun(launch).run();
}

}  // namespace cubin::emulator
