#include "device/hip/hip_stopwatch.hpp"

namespace cubin::device::hip {
namespace {

class Event : public Resource {
 public:
  Event() { check(runtime().hipEventCreate(&handle_), "cannot create an event"); }
  ~Event() override { runtime().hipEventDestroy(handle_); }

  [[nodiscard]] EventHandle handle() const { return handle_; }

 private:
  EventHandle handle_ = nullptr;
};

class HipStopwatch final : public Stopwatch {
 public:
  HipStopwatch(Device& device, StreamHandle stream)
      : device_(device),
        stream_(stream),
        flush_memory_(device.allocate({"the memory that flushes the cache", kFlushBytes})) {}

  double time_cold(const Enqueue& prepare, const Enqueue& work) override {
    prepare();
    check(runtime().hipMemsetAsync(pointer_at(flush_memory_->address()), 0, kFlushBytes, stream_),
          "cannot flush the cache");
    return time(work);
  }

  // Queues the work again each time. HIP's graphs cannot hold cooperative launches, or timed events, in every release.
  Replay record(const Enqueue& prepare, const Enqueue& work) override {
    return [this, prepare, work] {
      prepare();
      return time(work);
    };
  }

  // The clock that HIP reports stands in a different ratio to the data rate for each kind of memory.
  [[nodiscard]] double peak_bandwidth() const override { return 0; }

 private:
  static constexpr std::uint64_t kFlushBytes = std::uint64_t{512} << 20;  // Twice the largest Infinity Cache.

  double time(const Enqueue& work) {
    check(runtime().hipEventRecord(start_.handle(), stream_), "cannot record an event");
    work();
    check(runtime().hipEventRecord(stop_.handle(), stream_), "cannot record an event");
    device_.synchronize();
    float milliseconds = 0;
    check(runtime().hipEventElapsedTime(&milliseconds, start_.handle(), stop_.handle()), "cannot read the GPU's clock");
    return milliseconds / 1e3;
  }

  Device& device_;
  StreamHandle stream_;
  std::unique_ptr<Memory> flush_memory_;
  Event start_;
  Event stop_;
};

}  // namespace

std::unique_ptr<Stopwatch> make_stopwatch(Device& device, StreamHandle stream) {
  return std::make_unique<HipStopwatch>(device, stream);
}

}  // namespace cubin::device::hip
