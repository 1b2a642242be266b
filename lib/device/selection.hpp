#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// A device as the user names it: auto, cuda[:N], hip[:N] or cpu.
struct Selection {
  std::string kind = "auto";
  int ordinal = 0;
  bool finds_races = false;  ///< For the CPU device.

  static Selection parse(std::string_view text);
};

/// If the device is not there, throws `unsupported` and says what is missing.
std::unique_ptr<Device> open_device(const Selection& selection);

}  // namespace cubin::device
