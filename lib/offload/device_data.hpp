// The device's side of one trial: a program, loaded and pointed at the trial's buffers.
#pragma once

#include "offload/program.hpp"

namespace cubin::offload {

class DeviceData {
 public:
  /// Fills the buffers, which are at `addresses`. Null if the host must do that after all.
  static std::unique_ptr<DeviceData> fill(const Program& program, const plan::Plan& plan, unsigned trial,
                                          std::span<const device::Address> addresses, device::Device& device);

  DeviceData(const Program& program, const plan::Plan& plan, device::Device& device);

  /// After the launches: whether the host would find nothing in the buffers' contents to report or to try again.
  [[nodiscard]] bool is_clear();

  /// After `is_clear` said no: what a buffer should hold, if that is costly to compute and the device is sure of it.
  [[nodiscard]] std::optional<Bytes> expected_values(std::size_t buffer);

 private:
  void upload_words(unsigned trial, std::span<const device::Address> addresses);
  device::Address allocate_like(const numeric::Layout& layout, const InputFile* contents);
  void launch(const char* job, std::size_t buffer);
  std::vector<unsigned> take_signs();

  const Program& program_;
  const plan::Plan& plan_;
  device::Device& device_;
  std::unique_ptr<device::Module> module_;
  std::vector<std::unique_ptr<device::Kernel>> kernels_;
  std::vector<std::unique_ptr<device::Memory>> allocations_;
  bool has_intact_inputs_ = false;
};

}  // namespace cubin::offload
