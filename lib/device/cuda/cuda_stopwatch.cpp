#include "device/cuda/cuda_objects.hpp"

#include "launcher/context.hpp"

namespace cubin::device {
namespace {

using detail::check;
using detail::driver;

/// Two events, around what is timed.
class Interval : public Resource {
 public:
  Interval() {
    for (CUevent& event : events_) check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "cannot create an event");
  }
  ~Interval() override {
    for (CUevent event : events_) driver().cuEventDestroy(event);
  }

  void enclose(CUstream stream, CUevent_record_flags flags, const Enqueue& work) {
    check(driver().cuEventRecordWithFlags(events_.front(), stream, flags), "cannot record an event");
    work();
    check(driver().cuEventRecordWithFlags(events_.back(), stream, flags), "cannot record an event");
  }

  /// Valid once the stream has passed both events.
  [[nodiscard]] double seconds() const {
    float milliseconds = 0;
    check(driver().elapsed_time(&milliseconds, events_.front(), events_.back()), "cannot read the GPU's clock");
    return milliseconds / 1e3;
  }

 private:
  std::array<CUevent, 2> events_{};
};

class Graph final : public Resource {
 public:
  Graph(Device& device, CUstream stream, const Enqueue& prepare, const Enqueue& work)
      : device_(device), stream_(stream) {
    CUgraph graph = nullptr;
    check(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "cannot capture a graph");
    try {
      prepare();
      interval_.enclose(stream, CU_EVENT_RECORD_EXTERNAL, work);
    } catch (...) {
      if (driver().cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS) driver().cuGraphDestroy(graph);
      throw;
    }
    check(driver().cuStreamEndCapture(stream, &graph), "cannot capture a graph");
    const CUresult result = driver().cuGraphInstantiateWithFlags(&executable_, graph, 0);
    driver().cuGraphDestroy(graph);
    check(result, "cannot instantiate a graph");
  }
  ~Graph() override { driver().cuGraphExecDestroy(executable_); }

  double replay() {
    check(driver().cuGraphLaunch(executable_, stream_), "cannot launch a graph");
    device_.synchronize();
    return interval_.seconds();
  }

 private:
  Device& device_;
  CUstream stream_;
  Interval interval_;
  CUgraphExec executable_ = nullptr;
};

class CudaStopwatch final : public Stopwatch {
 public:
  CudaStopwatch(Device& device, CUdevice gpu, CUstream stream)
      : device_(device),
        gpu_(gpu),
        stream_(stream),
        flush_bytes_(std::max(kLeastFlushBytes,
                              2 * std::uint64_t{detail::device_attribute(gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)})),
        flush_memory_(device.allocate({"the memory that flushes the cache", flush_bytes_})) {}

  double time_cold(const Enqueue& prepare, const Enqueue& work) override {
    prepare();
    check(driver().cuMemsetD32Async(flush_memory_->address(), 0, flush_bytes_ / 4, stream_), "cannot flush the cache");
    interval_.enclose(stream_, CU_EVENT_RECORD_DEFAULT, work);
    device_.synchronize();
    return interval_.seconds();
  }

  Replay record(const Enqueue& prepare, const Enqueue& work) override {
    return [graph = std::make_shared<Graph>(device_, stream_, prepare, work)] { return graph->replay(); };
  }

  [[nodiscard]] double peak_bandwidth() const override {
    const double kilohertz = detail::device_attribute(gpu_, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const double bits = detail::device_attribute(gpu_, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    return 2 * 1e3 * kilohertz * bits / 8;  // Both edges of the clock carry data.
  }

 private:
  // Clearing this much also keeps the GPU busy until the host has queued the work, so no wait for it is timed.
  static constexpr std::uint64_t kLeastFlushBytes = std::uint64_t{256} << 20;

  Device& device_;
  CUdevice gpu_;
  CUstream stream_;
  std::uint64_t flush_bytes_;
  std::unique_ptr<Memory> flush_memory_;
  Interval interval_;
};

}  // namespace

std::unique_ptr<Stopwatch> make_cuda_stopwatch(Device& device, CUdevice gpu, CUstream stream) {
  return std::make_unique<CudaStopwatch>(device, gpu, stream);
}

}  // namespace cubin::device
