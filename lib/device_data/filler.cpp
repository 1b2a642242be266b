#include "device_data/filler.hpp"

#include "case_data/case_data.hpp"
#include "support/overloaded.hpp"

namespace cubin::device_data {
namespace {

using case_data::HostFallback;

Word nanoseconds_left(const Deadline& deadline) {
  constexpr double kLongestSeconds = 1e9;  // As nanoseconds, it still fits 64 bits.
  if (deadline.has_passed()) throw HostFallback("the data kernels ran out of time");
  return static_cast<Word>(std::min(deadline.seconds_left(), kLongestSeconds) * 1e9);
}

}  // namespace

std::shared_ptr<device::Memory> allocate_scratch(device::Device& device, std::uint64_t size) {
  try {
    return device.allocate({"the data kernels' memory", std::max<std::uint64_t>(size, 1)});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::fault) throw;
    throw HostFallback(error.what());
  }
}

unsigned Filler::run(const FillKernel& kernel, const FillJob& job, const Deadline& deadline) {
  if (!kernel.tables) return run_kernel(kernel, job, deadline);
  const Tables& tables = *kernel.tables;
  if (const std::optional<Memories> memories = compute_tables(tables, tables.hoisting.deadline_within(deadline)))
    return run_kernel(kernel, job, deadline);
  const std::shared_ptr<Kernels> original = cache_.get({tables.original_source, "fill.cuh", constants_.size()});
  return Filler(*original, cache_, constants_).run(tables.original, job, deadline);
}

/// Empty if the tables are to be discarded, or there is no room for them.
std::optional<Filler::Memories> Filler::compute_tables(const Tables& tables, const Deadline& deadline) {
  Memories memories;
  try {
    for (const TableKernel& table : tables.kernels) {
      memories.push_back(allocate_scratch(cache_.device(), table.layout.size_in_bytes()));
      const device::Address address = constants_[table.address_slot] = memories.back()->address();
      const auto fill = [&](const FillKernel& kernel) {
        return run(kernel, {0, table.layout.count, address}, deadline) == 0;
      };
      const auto tile = [&](const ProductKernel& kernel) { return multiply(kernel, address, deadline); };
      if (!std::visit(Overloaded{fill, tile}, table.kernel)) return std::nullopt;
    }
  } catch (const HostFallback&) {
    return std::nullopt;
  } catch (const expr::UnwrittenRead&) {
    return std::nullopt;
  }
  return memories;
}

bool Filler::multiply(const ProductKernel& kernel, device::Address result, const Deadline& deadline) {
  const ProductJob job{kernel.product, constants_[kernel.left_slot], constants_[kernel.right_slot], result,
                       nanoseconds_left(deadline)};
  const std::uint64_t blocks = std::min<std::uint64_t>(job.tile_count(), cache_.device().properties().max_grid[0]);
  kernel.kernels->start();
  kernel.kernels->launch("multiply", {static_cast<unsigned>(blocks), ProductJob::kThreads}, job);
  return kernel.kernels->finish().first_stop == kNone;
}

unsigned Filler::run_kernel(const FillKernel& kernel, FillJob job, const Deadline& deadline) {
  const auto run_in_one_thread = [&] {  // Only a single thread reports why it stopped.
    const KernelStatus status = launch(kernel, job, {1, 1}, deadline);
    if (status.stop.buffer != kNone) throw expr::UnwrittenRead(status.stop.buffer, status.stop.index);
    if (status.first_stop != kNone) throw HostFallback("an expression has an error, or needs more than 64 bits");
    return status.flags;
  };
  const Word end = job.first + job.count;
  if (kernel.spread_reductions == 0) {
    const KernelStatus status = launch(kernel, job, kernels_.config_for(job.count / kernel.vector_width), deadline);
    if (status.first_stop == kNone) return status.flags;
    job.first = status.first_stop;
    job.count = std::min<Word>(kernel.vector_width, end - job.first);
    job.destination = 0;
    run_in_one_thread();
    throw HostFallback("the data kernels ran out of time");  // The element has a value after all.
  }
  constexpr unsigned kThreads = 64;  // Few, so that there is a block for every multiprocessor.
  const auto partials =
      allocate_scratch(cache_.device(), kernel.spread_reductions * numeric::kMostRuns * kPartialBytes);
  job.partials = partials->address();
  unsigned flags = 0;
  for (; job.first < end; ++job.first) {
    for (job.stage = 0; job.stage < kernel.spread_reductions; ++job.stage)
      launch(kernel, job, {static_cast<unsigned>(numeric::kMostRuns / kThreads), kThreads}, deadline);
    flags |= run_in_one_thread();
    if (job.destination != 0) job.destination += kernel.element_size;
  }
  return flags;
}

KernelStatus Filler::launch(const FillKernel& kernel, FillJob job, const LaunchConfig& config,
                            const Deadline& deadline) {
  job.nanoseconds = nanoseconds_left(deadline);
  kernels_.start(constants_);
  kernels_.launch(kernel.name, config, job);
  return kernels_.finish();
}

}  // namespace cubin::device_data
