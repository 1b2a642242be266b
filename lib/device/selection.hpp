#pragma once

#include "device/device.hpp"

namespace cubin::device {

/// A device as the user names it: auto, cuda[:N], hip[:N] or cpu.
struct Selection {
  std::string kind = "auto";
  int ordinal = 0;
  bool means_all = false;  ///< cuda:all or hip:all, for which the caller sets the ordinal.

  static Selection parse(std::string_view text);

  [[nodiscard]] bool is_auto() const { return kind == "auto"; }
  [[nodiscard]] bool is_gpu() const;
};

/// A device of this machine, or a kind that it lacks.
struct Listing {
  std::string id;
  std::string obstacle{};  ///< Why it cannot be used. If set, the fields below are empty.
  std::string name{};
  std::string architecture{};
  unsigned multiprocessors = 0;
  std::uint64_t max_shared_bytes = 0;
  std::optional<std::uint64_t> memory_bytes{};
};

/// "cuda" or "hip", whichever has a driver here, in that order. Empty if neither has.
std::optional<std::string> installed_gpu_kind();

/// Asks the driver in a child process, so that this one can still fork workers. 0 if the driver fails.
unsigned count_gpus(std::string_view kind);

/// Lists the devices without opening them.
std::vector<Listing> list_devices();

/// If the device is not there, throws `unsupported` and says what is missing.
std::unique_ptr<Device> open_device(const Selection& selection);

}  // namespace cubin::device
