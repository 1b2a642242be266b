// Runs a grid's clusters in one of two ways.
//
// Normally each runs to its end before the next starts, or seems to (transaction.hpp). That cannot work if a cluster
// waits for a later one. So in a cooperative launch, and in any other once a cluster has polled memory for long, as
// many clusters as the emulated GPU could hold are interleaved on one core. The rest then start in ascending order,
// whatever the schedule, since GPUs start them so and code such as CUB's look-back relies on it.
#include "emulator/grid.hpp"

#include <thread>

#include "emulator/cluster.hpp"
#include "emulator/written_regions.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace cubin::emulator {
namespace {

constexpr std::uint64_t kStepsBeforeMoreWorkers = 20'000;  // For less work, starting threads does not pay.
constexpr std::uint64_t kStepsInTask = 40'000;             // Enough that committing is a small part of a task.
constexpr std::uint64_t kPollingRoundsBeforeInterleaving = 512;

/// More than any GPU has.
constexpr std::uint64_t kMostMultiprocessors = 256;

/// By the limits of sm_90.
std::uint64_t blocks_on_multiprocessor(const Launch& launch) {
  const std::uint64_t by_shared = (std::uint64_t{228} << 10) / (kDynamicSharedBase + launch.total_shared());
  const std::uint64_t by_threads = kThreadsOnMultiprocessor / align_up(volume_of(launch.block), kWarpSize);
  return std::clamp<std::uint64_t>(std::min(by_threads, by_shared), 1, kBlocksOnMultiprocessor);
}

/// A GPU has room for any one cluster, though the few multiprocessors here may not.
std::uint64_t max_resident_clusters(const Launch& launch) {
  return std::max<std::uint64_t>(kMultiprocessors * blocks_on_multiprocessor(launch) / volume_of(launch.cluster), 1);
}

std::uint64_t max_resident_blocks(const Launch& launch) {
  return max_resident_clusters(launch) * volume_of(launch.cluster);
}

Order cluster_order(const Launch& launch) { return Scheduler(launch.seed).order_of(launch.cluster_count()); }

using Clusters = std::vector<std::unique_ptr<Cluster>>;

/// Tells when clusters that only poll are back in an earlier state, which means deadlock. It hashes their state only
/// for a short while after each 2^k idle passes, so it adds almost nothing to a long wait.
class CycleDetector {
 public:
  void reset() { passes_ = 0; }

  bool has_cycled(const Clusters& clusters) {
    constexpr std::uint64_t kFirstLook = 256;
    constexpr std::uint64_t kLongestCycle = 64;
    ++passes_;
    const std::uint64_t since_look = passes_ - std::bit_floor(passes_);
    if (passes_ < kFirstLook || since_look > kLongestCycle) return false;
    StateHash now;
    for (const auto& cluster : clusters) cluster->add_to(now);
    if (since_look == 0) remembered_ = now;
    return since_look != 0 && now == remembered_;
  }

 private:
  std::uint64_t passes_ = 0;
  StateHash remembered_;
};

/// The resident clusters wait for ever, perhaps for `unstarted` others.
[[noreturn]] void report_stall(const Launch& launch, const Cluster& cluster, std::uint64_t unstarted) {
  if (unstarted == 0) cluster.report_deadlock("");
  const std::uint64_t total = volume_of(launch.grid);
  if (total > kMostMultiprocessors * blocks_on_multiprocessor(launch))
    cluster.report_deadlock(formatted("; {} cannot start, as no GPU holds {} of these at once",
                                      counted(unstarted * volume_of(launch.cluster), "block"), total));
  unsupported(
      "the kernel seems to need all its {} blocks resident at once, but the CPU device holds {} of these; "
      "run it on a GPU, or with a smaller grid{}",
      total, max_resident_blocks(launch), cluster.describe_waiting());
}

/// `clusters` have started, and those from position `next` on have not. The transaction must not be speculating.
void run_interleaved(const Launch& launch, Transaction& transaction, Clusters clusters, std::uint64_t next) {
  const std::uint64_t total = launch.cluster_count();
  const std::uint64_t capacity = max_resident_clusters(launch);
  // A cooperative launch's clusters all start, so any order will do.
  auto take_index = [&, order = cluster_order(launch), started = next, index = std::uint64_t{0}]() mutable {
    if (launch.cooperative) return order[next++];
    while (order.position_of(index) < started) ++index;
    ++next;
    return index++;
  };
  Scheduler scheduler(launch.seed);
  CycleDetector cycles;
  for (bool wants_another = true; !clusters.empty() || next < total;) {
    if (wants_another && next < total && clusters.size() < capacity) {
      clusters.emplace_back(std::make_unique<Cluster>(launch, transaction))->start(take_index());
      cycles.reset();
    }
    wants_another = true;
    const Order turns = scheduler.order_of(clusters.size());
    for (std::size_t turn = 0; turn < clusters.size(); ++turn) {
      std::unique_ptr<Cluster>& cluster = clusters[turns[turn]];
      const Cluster::Round round = cluster->run_round();
      wants_another &= round.polled || round.is_finished;
      if (round.wrote_global || round.is_finished) cycles.reset();
      if (round.is_finished && next < total) {
        cluster->start(take_index());
      } else if (round.is_finished) {
        cluster.reset();
      }
    }
    std::erase(clusters, nullptr);
    if (clusters.empty() || !cycles.has_cycled(clusters)) continue;
    if (next == total || clusters.size() >= capacity) report_stall(launch, *clusters.front(), total - next);
    wants_another = true;  // They all wait, though they never polled in the same round.
  }
}

/// What the workers of one launch share.
struct WorkerPool {
  const Launch& launch;
  Order order = cluster_order(launch);
  std::size_t size = std::min(usable_cores(), launch.cluster_count());
  TaskQueue tasks{launch.cluster_count(), size};
  std::once_flag first_failure{};
  std::exception_ptr failure{};
  std::vector<std::jthread> threads{};
};

/// Runs tasks on one host thread. The first worker starts the others, once the launch has proved long enough.
class Worker {
 public:
  Worker(WorkerPool& pool, bool starts_others)
      : pool_(pool),
        transaction_(pool.tasks, pool.launch.module.memory().regions().size()),
        starts_others_(starts_others) {}

  void work() noexcept {
    try {
      while (const std::optional<Task> task = pool_.tasks.next_task(clusters_in_task_)) {
        transaction_.begin(*task);
        if (!attempt(*task)) attempt(*task);  // The second attempt does not speculate, so it cannot conflict.
        transaction_.commit();
      }
    } catch (const Cancelled&) {
      return;
    } catch (...) {
      std::call_once(pool_.first_failure, [this] { pool_.failure = std::current_exception(); });
      pool_.tasks.cancel();
    }
  }

 private:
  /// False if the task read stale memory.
  bool attempt(const Task& task) try {
    try {
      for (std::uint64_t position = task.first; position < task.end; ++position) run_cluster(position);
    } catch (const Error&) {
      transaction_.stop_speculating();  // The error counts only if no earlier task fails and no read was stale.
      throw;
    }
    transaction_.stop_speculating();
    return true;
  } catch (const Conflict&) {
    return false;
  }

  void run_cluster(std::uint64_t position) {
    if (!cluster_) cluster_ = std::make_unique<Cluster>(pool_.launch, transaction_);
    cluster_->start(pool_.order[position]);
    for (std::uint64_t polling_rounds = 0;;) {
      const Cluster::Round round = cluster_->run_round();
      if (starts_others_ && steps_done_ + cluster_->steps_run() > kStepsBeforeMoreWorkers) start_others();
      if (round.is_finished) break;
      transaction_.poll();
      if (round.polled && ++polling_rounds == kPollingRoundsBeforeInterleaving) finish_interleaved(position);
    }
    steps_done_ += cluster_->steps_run();
    // Tasks at most double in size, since one cluster that exits at once says little about the rest.
    clusters_in_task_ = std::clamp<std::uint64_t>(kStepsInTask / cluster_->steps_run(), 1, 2 * clusters_in_task_);
  }

  [[noreturn]] void finish_interleaved(std::uint64_t position) {
    transaction_.stop_speculating();
    pool_.tasks.cancel();
    Clusters clusters;
    clusters.push_back(std::move(cluster_));
    run_interleaved(pool_.launch, transaction_, std::move(clusters), position + 1);
    throw Cancelled();
  }

  void start_others() {
    starts_others_ = false;
    pool_.threads = start_threads(pool_.size - 1, [&pool = pool_] { Worker(pool, /*starts_others=*/false).work(); });
  }

  WorkerPool& pool_;
  Transaction transaction_;
  std::unique_ptr<Cluster> cluster_;
  bool starts_others_;
  std::uint64_t steps_done_ = 0;
  std::uint64_t clusters_in_task_ = 1;
};

/// Starts the first `count` clusters, and interleaves all.
void run_interleaved(const Launch& launch, std::uint64_t count) {
  TaskQueue tasks(0, 1);
  Transaction transaction(tasks, launch.module.memory().regions().size());
  Clusters clusters;
  for (std::uint64_t position = 0; position < count; ++position)
    clusters.emplace_back(std::make_unique<Cluster>(launch, transaction))->start(cluster_order(launch)[position]);
  run_interleaved(launch, transaction, std::move(clusters), count);
}

void run_cooperatively(Launch& launch) {
  if (const std::uint64_t capacity = max_resident_blocks(launch); volume_of(launch.grid) > capacity) {
    unsupported("a cooperative launch needs all its {} blocks resident at once, but the CPU device holds {} of these",
                volume_of(launch.grid), capacity);
  }
  const Memory::Allocation workspace(launch.module.memory(), {"the grid's barrier", 64});
  launch.grid_workspace = workspace.address();
  run_interleaved(launch, 0);
}

}  // namespace

std::uint64_t Launch::total_shared() const {
  constexpr std::uint64_t kAllocationUnit = 128;
  std::uint64_t total = dynamic_shared;
  for (const SharedVariable& variable : program.shared_variables) total += variable.address != 0 ? variable.size : 0;
  return align_up(total, kAllocationUnit);
}

void run_grid(Launch launch) {
  mark_read_only_regions(launch);
  if (launch.cooperative) return run_cooperatively(launch);
  if (Scheduler(launch.seed).is_random() && launch.program.reads_signals) {
    // Some places stay free, for the first clusters of the grid, on which these may wait.
    const std::uint64_t room = std::min<std::uint64_t>(kMultiprocessors, max_resident_clusters(launch));
    return run_interleaved(launch, std::min(launch.cluster_count(), room - 1));
  }
  WorkerPool pool{launch};
  Worker(pool, /*starts_others=*/true).work();
  pool.threads.clear();
  if (pool.failure) std::rethrow_exception(pool.failure);
}

}  // namespace cubin::emulator
