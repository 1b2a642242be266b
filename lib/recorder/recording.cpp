#include "recorder/recording.hpp"

#include <thread>

#include "recorder/driver.hpp"
#include "support/deadline.hpp"
#include "support/error.hpp"

namespace cubin::recorder {
namespace {

using Outcome = record::Record::Outcome;

/// Makes a stream's context the current one for a while. A launch may name a stream of another.
class ScopedContext {
 public:
  explicit ScopedContext(CUstream stream) {
    CUcontext context = nullptr;
    check(driver().cuStreamGetCtx(stream, &context), "cannot find its context");
    check(driver().cuCtxPushCurrent(context), "cannot use its context");
  }
  ScopedContext(const ScopedContext&) = delete;
  ~ScopedContext() { driver().cuCtxPopCurrent(nullptr); }
};

struct Gpu {
  std::string name;
  unsigned sm = 0;
};

Gpu current_gpu() {
  constexpr const char* kCannotQuery = "cannot query its GPU";
  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  check(driver().cuCtxGetDevice(&device), kCannotQuery);
  check(driver().cuDeviceGetName(name.data(), name.size(), device), kCannotQuery);
  check(driver().cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device), kCannotQuery);
  check(driver().cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device), kCannotQuery);
  return {name.data(), static_cast<unsigned>(10 * major + minor)};
}

}  // namespace

Recording::Recording(const record::Folder& folder, const record::Request& request, record::Record record,
                     CUstream stream)
    : request_(request),
      store_(folder.store()),
      path_(folder.new_record_path()),
      record_(std::move(record)),
      stream_(stream),
      copy_stream_(nullptr, driver().cuStreamDestroy) {}

void Recording::start(const std::function<Work()>& read_work, const Textures& textures) {
  constexpr double kTimeoutsForEarlierWork = 6;  // A program may have queued a thousand launches.
  attempt([&] {
    const double seconds = kTimeoutsForEarlierWork * request_.timeout;
    const CUresult earlier = wait(seconds);
    if (earlier == CUDA_ERROR_NOT_READY)
      unsupported("earlier work in its stream was still running after {} s", seconds);
    check(earlier, "an earlier launch had failed");

    CUstream stream = nullptr;
    check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cannot create a stream");
    copy_stream_.reset(stream);
    const Gpu gpu = current_gpu();
    const Work work = read_work();
    snapshot_.emplace(store_, stream, request_.max_bytes);
    record_.textures = textures.save(work, store_, stream, *snapshot_);
    snapshot_->save_before(work, gpu.sm);
    for (const Work::Module& module : work.modules)
      store_.put(module.image->digest(), record::Chunks::of(module.image->bytes()));
    record_.gpu = gpu.name;
    record_.sm = gpu.sm;
    record_.steps = work.steps;
    record_.regions = snapshot_->regions();
    record::write_record(path_, record_);
  });
}

void Recording::finish(CUresult result_of_launch) {
  if (!snapshot_) return;
  attempt([&] {
    check(result_of_launch, "the driver refused it");
    const CUresult result = wait(request_.timeout);
    if (result == CUDA_ERROR_NOT_READY) return;
    if (result == CUDA_SUCCESS) {
      snapshot_->save_after();
      record_.regions = snapshot_->regions();
      record_.outcome = Outcome::finished;
    } else {
      record_.outcome = Outcome::faulted;
      record_.reason = name_of(result);
    }
    record::write_record(path_, record_);
  });
}

void Recording::leave_out(const std::string& reason) { give_up(Outcome::left_out, reason); }

// An error of writing starts with the path.
void Recording::attempt(const std::function<void()>& work) try {
  const ScopedContext context(stream_);
  work();
} catch (const Error& error) {
  const bool is_of_file =
      std::string_view(error.what()).starts_with(std::filesystem::path(path_).parent_path().native());
  give_up(is_of_file ? Outcome::failed : Outcome::left_out, error.what());
} catch (const std::bad_alloc&) {
  leave_out("the host ran out of memory");
}

void Recording::give_up(Outcome outcome, const std::string& reason) {
  snapshot_.reset();
  record::write_record(path_, {record_.symbol, record_.is_graph, record_.skipped, outcome, reason});
}

CUresult Recording::wait(double seconds) {
  constexpr std::chrono::microseconds kPause(100);
  const Deadline deadline(seconds);
  CUevent event = nullptr;
  CUresult result = driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  const std::unique_ptr<CUevent_st, CUresult (*)(CUevent)> owner(event, driver().cuEventDestroy);
  if (result == CUDA_SUCCESS) result = driver().cuEventRecord(event, stream_);
  if (result == CUDA_SUCCESS) {
    while ((result = driver().cuEventQuery(event)) == CUDA_ERROR_NOT_READY && !deadline.has_passed())
      std::this_thread::sleep_for(kPause);
  }
  has_seen_fault_ = result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY;
  return result;
}

}  // namespace cubin::recorder
