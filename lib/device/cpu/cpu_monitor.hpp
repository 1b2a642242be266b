#pragma once

#include <utility>

#include "device/monitor.hpp"
#include "emulator/grid.hpp"

namespace cubin::device {

class CpuMonitor final : public Monitor {
 public:
  explicit CpuMonitor(emulator::Memory& memory) : memory_(memory) {}

  /// Runs the launch with the checks that are set.
  void run(emulator::Launch launch);

  void set_checks(const Checks& checks) override { checks_ = checks; }
  void mark_never_written(Address buffer, std::uint64_t size) override;
  void mark_input(Address buffer) override;
  UnsetResults find_unset(Address buffer, std::uint64_t size) override;
  std::vector<Violation> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  emulator::Memory& memory_;
  Checks checks_;
  std::vector<Violation> warnings_;
};

}  // namespace cubin::device
