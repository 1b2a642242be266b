// The device's side of one trial. Only findings come back from it.
//
// What a buffer held, or should hold, is computed again when it is needed, a window at a time. It is kept in a table
// only if that would be costly or impossible. Any function may throw Doubt.
#pragma once

#include "data/evidence.hpp"
#include "device_data/making.hpp"

namespace cubin::device_data {

class DeviceData final : public data::Evidence {
 public:
  /// Fills the buffers, which are at `addresses`, and tries the expectations that do not read `final`, so that a wrong
  /// spec is refused before anything is launched.
  DeviceData(const Program& program, const plan::Plan& plan, unsigned trial, std::span<const device::Address> addresses,
             KernelCache& cache);

  /// Once the launches are over, and before any of the functions below.
  void collect();

  data::Survey survey(std::size_t index, const Deadline& deadline) override;
  unsigned weigh_assertion(std::size_t assertion, const Deadline& deadline) override;

  /// Does a MarkJob for a poisoned buffer.
  void mark_poison(std::size_t index, device::Address flags, bool starts_set);

  /// From now on, an element that holds its poison is unwritten only if its flag is set.
  void limit_unwritten(std::size_t index, device::Address flags);

  /// What a buffer should hold, if that was costly to compute. Does not throw Doubt.
  [[nodiscard]] std::optional<Bytes> costly_expectation(std::size_t index) const;

 private:
  using Table = std::unique_ptr<device::Memory>;
  struct Buffer {
    Table initial;
    Table expected;
    Table selected;
    Table final;  ///< Of a module's variable, which may not be aligned, or in global memory.
    std::optional<data::Survey> survey_as_input;
  };

  void fill(std::size_t index, const Deadline& deadline);
  void keep_initial(std::size_t index, const Deadline& deadline);
  void prepare_expectation(std::size_t index, const Deadline& deadline);
  void survey_inputs(const Deadline& deadline);
  data::Survey survey_buffer(std::size_t index, const Deadline& deadline);
  /// Calls `check` with a job for each window of the buffer.
  void for_windows(std::size_t index, const Deadline& deadline, const std::function<void(CheckJob)>& check);

  void compute(const Maker& maker, const MakeJob& job, const Deadline& deadline);
  void send(const data::Source& source, std::size_t index, device::Address destination, const Deadline& deadline);
  [[nodiscard]] Table table_like(std::size_t index) const;
  [[nodiscard]] numeric::Poison poison_of(std::size_t index) const;

  const Program& program_;
  const plan::Plan& plan_;
  KernelCache& cache_;
  device::Device& device_;
  std::vector<Word> words_;
  std::vector<Buffer> buffers_;
};

}  // namespace cubin::device_data
