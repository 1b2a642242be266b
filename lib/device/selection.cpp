#include "device/selection.hpp"

#include <charconv>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/hip/hip_device.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::device {

Selection Selection::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  Selection selection{lowercase(text.substr(0, colon))};
  const bool is_gpu = selection.kind == "cuda" || selection.kind == "hip";
  bool is_valid = is_gpu || selection.kind == "auto" || selection.kind == "cpu";
  if (colon != std::string_view::npos && lowercase(text.substr(colon + 1)) == "all") {
    is_valid = selection.means_all = is_gpu;
  } else if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), selection.ordinal);
    is_valid = is_gpu && error == std::errc() && end == text.data() + text.size() && selection.ordinal >= 0;
  }
  if (!is_valid) refuse("`{}` is not a device; write auto, cpu, cuda, cuda:N or cuda:all, or the same with hip", text);
  return selection;
}

std::optional<std::string> installed_gpu_kind() {
  if (has_cuda_driver()) return "cuda";
  return hip::has_driver() ? std::optional("hip") : std::nullopt;
}

int count_gpus(std::string_view kind) { return kind == "hip" ? hip::count_devices() : device_count(); }

std::vector<Listing> list_devices() {
  std::vector<Listing> devices;
  try {
    for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
      const DeviceInfo gpu = device_info(ordinal);
      devices.push_back({formatted("cuda:{}", ordinal), "", gpu.name, gpu.architecture(), gpu.multiprocessors,
                         gpu.max_shared_bytes, gpu.memory_bytes});
    }
  } catch (const Error& error) {
    devices.push_back({"cuda", error.what()});
  }
  try {
    for (int ordinal = 0; ordinal < hip::count_devices(); ++ordinal) {
      const Properties gpu = hip::query_properties(ordinal);
      devices.push_back({gpu.id, "", gpu.name, gpu.architecture.text(), gpu.multiprocessors, gpu.max_shared_bytes,
                         hip::memory_bytes(ordinal)});
    }
  } catch (const Error& error) {
    devices.push_back({"hip", error.what()});
  }
  const Properties cpu = reference_properties();
  devices.push_back({"cpu", "", "Runs PTX on this machine's processor", cpu.architecture.text(), cpu.multiprocessors,
                     cpu.max_shared_bytes});
  return devices;
}

std::unique_ptr<Device> open_device(const Selection& selection) {
  if (selection.kind == "cpu") return open_cpu_device(selection.finds_races);
  // A driver that is there but does not work is an error: on a GPU machine, a quiet change of device would hide it.
  const std::optional<std::string> kind = selection.kind == "auto" ? installed_gpu_kind() : selection.kind;
  if (!kind) return open_cpu_device(false, "no GPU driver is installed");
  return kind == "hip" ? hip::open_device(selection.ordinal) : open_cuda_device(selection.ordinal);
}

}  // namespace cubin::device
