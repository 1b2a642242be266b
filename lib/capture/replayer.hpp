// Runs drafts as `run` would, in a worker that stays until one of them faults or hangs.
#pragma once

#include "capture/draft.hpp"
#include "device/selection.hpp"
#include "support/interruption.hpp"
#include "worker/worker.hpp"

namespace cubin::capture {

class Replayer {
 public:
  enum class Mode : std::uint8_t {
    once,
    repeated,
    compared,  ///< Several runs must give the same bits.
    thorough,  ///< Also between guard pages, so that any access outside a buffer fails.
    dumped,
    checked,  ///< Without launching.
  };

  /// Thrown once the interruption has happened.
  struct Interrupted {};

  /// It keeps its files in `directory`, which is an absolute path. A replay may take `timeout` seconds.
  Replayer(std::filesystem::path directory, device::Selection device, double timeout, const Interruption& interruption);

  /// For contents that drafts make.
  [[nodiscard]] record::Store store() const { return record::Store(directory_); }

  Result replay(const Draft& draft, Mode mode = Mode::once);
  bool passes(const Draft& draft, Mode mode = Mode::once) { return replay(draft, mode).status == Status::pass; }

  /// What the buffer ends with, if the draft passes.
  std::optional<Bytes> result_of(const Draft& draft, std::size_t buffer);

 private:
  [[nodiscard]] Result work(const worker::Turn& turn) const;
  Result await_result();
  [[nodiscard]] std::string spec_path() const { return directory_ / "draft"; }

  std::filesystem::path directory_;
  device::Selection device_;
  double timeout_;
  const Interruption& interruption_;
  std::optional<worker::Worker> worker_;
};

}  // namespace cubin::capture
