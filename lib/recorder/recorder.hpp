// The recorder runs inside another program, and saves the launches that the tool has asked for (record/record.hpp).
//
// The driver loads it because CUDA_INJECTION64_PATH names it, and CUPTI then calls it around the driver's functions
// (callbacks.cpp). One lock covers all of it. A launch that is recorded holds the lock from its entry to its exit, so
// other threads launch nothing meanwhile.
#pragma once

#include <mutex>
#include <set>

#include "recorder/graphs.hpp"
#include "recorder/recording.hpp"
#include "support/descriptor.hpp"

namespace cubin::recorder {

class Recorder {
 public:
  explicit Recorder(record::Folder folder);

  // The entry and the exit of a launch.
  void start(const LaunchCall& call);
  void start(CUgraphExec handle, CUstream stream);
  void finish(CUresult result);

  /// Whether a launch awaits `finish`.
  [[nodiscard]] bool is_recording() const { return recording_.has_value(); }

  /// Null if it is not known, or if it is not going to be recorded any more.
  Graph* graph_to_follow(CUgraphExec handle);

  const record::Folder folder;
  const record::Request request;
  std::recursive_mutex mutex;
  Kernels kernels{request};
  Textures textures;
  std::map<CUgraphExec, Graph> graphs;
  int stream_captures = 0;  ///< How many are under way, in any thread.

 private:
  /// False for a launch that only adds a node to a graph.
  bool is_real_launch(CUstream stream);
  /// Counts a launch. Returns how many came before it, if it is to be recorded or listed.
  std::optional<std::uint64_t> choose(const Tally& tally) const;
  void list(std::uint64_t skipped, std::string_view sizes, const std::string& symbol) const;
  void begin(record::Record record, const Tally& tally, CUstream stream, const std::function<Work()>& read_work);

  Descriptor listing_;
  std::set<const std::uint64_t*> postponed_;  // The kernels that have been reported as such, by their counts.
  std::optional<Recording> recording_;
  std::unique_lock<std::recursive_mutex> lock_while_recording_{mutex, std::defer_lock};
  bool has_launched_ = false;
  bool has_seen_fault_ = false;
};

}  // namespace cubin::recorder
