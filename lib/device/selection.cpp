#include "device/selection.hpp"

#include <charconv>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/hip/hip_device.hpp"
#include "support/error.hpp"
#include "support/isolation.hpp"
#include "support/text.hpp"

namespace cubin::device {
namespace {

struct GpuBackend {
  std::string_view kind;
  bool (*has_driver)();
  int (*count)();
  std::unique_ptr<Device> (*open)(int ordinal);
};

/// In the order that `auto` tries them.
constexpr std::array kGpuBackends{GpuBackend{"cuda", has_cuda_driver, device_count, open_cuda_device},
                                  GpuBackend{"hip", hip::has_driver, hip::count_devices, hip::open_device}};

const GpuBackend* find_backend(std::string_view kind) {
  const auto* const found =
      std::find_if(kGpuBackends.begin(), kGpuBackends.end(), [&](auto& each) { return each.kind == kind; });
  return found != kGpuBackends.end() ? found : nullptr;
}

}  // namespace

bool Selection::is_gpu() const { return find_backend(kind) != nullptr; }

Selection Selection::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  Selection selection{lowercase(text.substr(0, colon))};
  const bool is_gpu = selection.is_gpu();
  bool is_valid = is_gpu || selection.is_auto() || selection.kind == "cpu";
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
  for (const GpuBackend& backend : kGpuBackends) {
    if (backend.has_driver()) return std::string(backend.kind);
  }
  return std::nullopt;
}

unsigned count_gpus(std::string_view kind) {
  const std::optional<std::string> count = run_isolated([&] { return std::to_string(find_backend(kind)->count()); });
  return count ? static_cast<unsigned>(std::stoul(*count)) : 0;
}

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
  if (!selection.is_gpu() && !selection.is_auto()) return open_cpu_device();
  // A driver that is there but does not work is an error: on a GPU machine, a quiet change of device would hide it.
  const std::optional<std::string> kind = selection.is_auto() ? installed_gpu_kind() : selection.kind;
  if (!kind) return open_cpu_device("no GPU driver is installed");
  return find_backend(*kind)->open(selection.ordinal);
}

}  // namespace cubin::device
