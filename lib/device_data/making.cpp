#include "device_data/making.hpp"

#include "expr/evaluator.hpp"

namespace cubin::device_data {
namespace {

class Launcher {
 public:
  Launcher(const Maker& maker, Kernels& kernels, std::span<const Word> words, const Deadline& deadline)
      : maker_(maker), kernels_(kernels), words_(words), deadline_(deadline) {}

  void make_together(MakeJob job) {
    const Word stop = run(job, kernels_.config_for(job.count / maker_.neighbours)).first_stop;
    if (stop == kNone) return;
    job.count = std::min<Word>(maker_.neighbours, job.first + job.count - stop);
    job.first = stop;
    job.destination = 0;
    run_alone(job);
    throw Doubt();  // It ran out of time.
  }

  void make_spread(MakeJob job) {
    constexpr unsigned kThreads = 64;  // Few, so that there is a block for every multiprocessor.
    const auto partials =
        allocate_scratch(kernels_.device(), maker_.spread_reductions * numeric::kMostRuns * kPartialBytes);
    job.partials = partials->address();
    for (const Word end = job.first + job.count; job.first < end; ++job.first) {
      for (job.stage = 0; job.stage < maker_.spread_reductions; ++job.stage)
        run(job, {static_cast<unsigned>(numeric::kMostRuns / kThreads), kThreads});
      run_alone(job);
      if (job.destination != 0) job.destination += maker_.element_size;
    }
  }

 private:
  Findings run(MakeJob job, const LaunchConfig& config) {
    constexpr double kLongestSeconds = 1e9;  // Its nanoseconds fit a word.
    if (deadline_.has_passed()) throw Doubt();
    job.nanoseconds = static_cast<Word>(std::min(deadline_.seconds_left(), kLongestSeconds) * 1e9);
    kernels_.start(words_);
    kernels_.launch(maker_.kernel, config, job);
    return kernels_.finish();
  }

  void run_alone(const MakeJob& job) {
    const Findings findings = run(job, {1, 1});
    if (findings.stop.buffer != kNone) throw expr::UnwrittenRead(findings.stop.buffer, findings.stop.index);
    if (findings.first_stop != kNone) throw Doubt();
  }

  const Maker& maker_;
  Kernels& kernels_;
  std::span<const Word> words_;
  const Deadline& deadline_;
};

}  // namespace

std::unique_ptr<device::Memory> allocate_scratch(device::Device& device, std::uint64_t size) {
  try {
    return device.allocate({"the data kernels' memory", std::max<std::uint64_t>(size, 1)});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::fault) throw;
    throw Doubt();
  }
}

void make(const Maker& maker, MakeJob job, Kernels& kernels, std::span<const Word> words, const Deadline& deadline) {
  Launcher launcher(maker, kernels, words, deadline);
  if (maker.spread_reductions != 0) return launcher.make_spread(job);
  launcher.make_together(job);
}

}  // namespace cubin::device_data
