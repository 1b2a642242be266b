#include "recorder/recorder.hpp"

#include <fcntl.h>

#include "image/signature.hpp"
#include "recorder/driver.hpp"
#include "support/error.hpp"

namespace cubin::recorder {

Recorder::Recorder(record::Folder folder) : folder(std::move(folder)), request(this->folder.read_request()) {
  if (!request.only_lists) return;
  const std::string path = this->folder.listing_path();
  listing_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!listing_.is_open()) refuse("{}: cannot create: {}", path, errno_text());
}

void Recorder::start(const LaunchCall& call) {
  const Kernel& kernel = kernels.identify(call.handle);
  if (!is_real_launch(call.stream)) return;
  const std::optional<std::uint64_t> skipped = choose(kernel.tally);
  if (!skipped) return;
  if (request.only_lists) {
    return list(*skipped, formatted("grid {}\tblock {}", joined(call.grid, ","), joined(call.block, ",")),
                kernel.symbol);
  }
  begin({kernel.symbol, /*is_graph=*/false, *skipped}, kernel.tally, call.stream, [&] {
    Work work;
    save_launch(call, kernels).add_to(work);
    return work;
  });
}

void Recorder::start(CUgraphExec handle, CUstream stream) {
  const auto found = graphs.find(handle);
  if (!is_real_launch(stream) || found == graphs.end()) return;
  const Graph& graph = found->second;
  const std::optional<std::uint64_t> skipped = choose(graph.tally());
  if (!skipped) return;
  const std::string& first = graph.symbols().front();
  if (request.only_lists) return list(*skipped, "graph\t" + counted(graph.symbols().size(), "kernel"), first);
  begin({first, /*is_graph=*/true, *skipped}, graph.tally(), stream, [&] { return graph.work(); });
}

void Recorder::finish(CUresult result) {
  const std::unique_lock lock = std::exchange(lock_while_recording_, {mutex, std::defer_lock});
  Recording recording = *std::exchange(recording_, std::nullopt);
  recording.finish(result);
  has_seen_fault_ = recording.has_seen_fault();
}

Graph* Recorder::graph_to_follow(CUgraphExec handle) {
  const auto found = graphs.find(handle);
  if (found == graphs.end() || found->second.tally().launches == nullptr) return nullptr;
  return !request.only_lists && *found->second.tally().recordings < request.count ? &found->second : nullptr;
}

bool Recorder::is_real_launch(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (stream_captures != 0) driver().cuStreamIsCapturing(stream, &status);
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) return false;
  if (!std::exchange(has_launched_, true)) folder.note(record::Folder::Event::launched);
  return true;
}

std::optional<std::uint64_t> Recorder::choose(const Tally& tally) const {
  if (tally.launches == nullptr) return std::nullopt;
  const std::uint64_t skipped = (*tally.launches)++;
  if (skipped < request.skip) return std::nullopt;
  if (!request.only_lists && (*tally.recordings >= request.count || has_seen_fault_)) return std::nullopt;
  return skipped;
}

// Each line is written at once, so that the last is there after a crash.
void Recorder::list(std::uint64_t skipped, std::string_view sizes, const std::string& symbol) const {
  const std::string name = image::abbreviated(image::demangle(symbol).name);
  listing_.write(as_bytes(formatted("{}\t{}\t{}\n", skipped, sizes, name)));
}

void Recorder::begin(record::Record record, const Tally& tally, CUstream stream,
                     const std::function<Work()>& read_work) {
  // Waiting for any stream would break the program's capture. The kernel's next launch takes this one's place.
  if (stream_captures != 0) {
    if (postponed_.insert(tally.recordings).second)
      Recording(folder, request, std::move(record), stream).leave_out("the program was capturing a graph at the time");
    return;
  }
  ++*tally.recordings;
  Recording& recording = recording_.emplace(folder, request, std::move(record), stream);
  lock_while_recording_.lock();
  recording.start(read_work, textures);
}

}  // namespace cubin::recorder
