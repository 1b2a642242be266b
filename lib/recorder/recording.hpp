// The recording of one launch: its inputs are on disk before it starts, since no copy works after a fault.
//
// It never blocks on the GPU. A kernel may be waiting for what the program does next, so the recording polls the
// launch's own stream, and lets the program go on when its time is up.
#pragma once

#include "record/folder.hpp"
#include "recorder/textures.hpp"

namespace cubin::recorder {

class Recording {
 public:
  /// `record` names the launch, which is about to be queued on the stream.
  Recording(const record::Folder& folder, const record::Request& request, record::Record record, CUstream stream);

  // Whatever goes wrong in these ends up in the record.
  void start(const std::function<Work()>& read_work, const Textures& textures);
  void finish(CUresult result_of_launch);

  /// Records why the launch is not recorded.
  void leave_out(const std::string& reason);

  /// Whether this launch or an earlier one has faulted, after which the process can launch nothing.
  [[nodiscard]] bool has_seen_fault() const { return has_seen_fault_; }

 private:
  void attempt(const std::function<void()>& work);
  void give_up(record::Record::Outcome outcome, const std::string& reason);
  /// For the work in the launch's stream. Gives CUDA_ERROR_NOT_READY if the time is up.
  CUresult wait(double seconds);

  const record::Request& request_;
  record::Store store_;
  std::string path_;
  record::Record record_;
  CUstream stream_;
  std::unique_ptr<CUstream_st, CUresult (*)(CUstream)> copy_stream_;
  std::optional<Snapshot> snapshot_;  // Empty once it has given up.
  bool has_seen_fault_ = false;
};

}  // namespace cubin::recorder
