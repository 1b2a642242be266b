#include "commands.hpp"

#include "cubin/compiler.hpp"
#include "device/selection.hpp"
#include "json/write.hpp"
#include "report/table.hpp"
#include "report/terminal.hpp"
#include "support/format.hpp"
#include "toolchain/nvcc_installation.hpp"

namespace cubin::tool {
namespace {

using device::Listing;

struct Compiler {
  std::string name;
  compiler::CompilerInfo info{};
  std::string error{};  ///< Why it is not available.
};

Compiler look_for(const char* name, compiler::CompilerInfo (*query)()) {
  try {
    return {name, query()};
  } catch (const Error& error) {
    return {name, {}, error.what()};
  }
}

std::string architecture_name(int sm) { return formatted("sm_{}", sm); }

JsonObject device_as_json(const Listing& device) {
  JsonObject json;
  json.add("id", device.id).add("available", device.obstacle.empty());
  if (!device.obstacle.empty()) return json.add("reason", device.obstacle);
  json.add("name", device.name).add("arch", device.architecture).add("multiprocessors", device.multiprocessors);
  return json.add("max_shared", device.max_shared_bytes).add("memory", device.memory_bytes);
}

JsonObject compiler_as_json(const Compiler& compiler) {
  JsonObject json;
  json.add("name", compiler.name).add("available", compiler.error.empty());
  if (!compiler.error.empty()) return json.add("reason", compiler.error);
  return json.add("version", compiler.info.version)
      .add("path", compiler.info.path)
      .add("archs", json_list(compiler.info.architectures, architecture_name));
}

std::string as_text(const std::vector<Listing>& devices, const std::vector<Compiler>& compilers) {
  constexpr auto kRight = report::Table::Alignment::right;
  report::Table table({{"Device"}, {"Arch"}, {"Multiprocessors", kRight}, {"Memory", kRight}, {"Name"}});
  std::string notes;
  for (const Listing& device : devices) {
    if (device.obstacle.empty()) {
      table.add_row({device.id, device.architecture, std::to_string(device.multiprocessors),
                     device.memory_bytes ? formatted("{} MiB", *device.memory_bytes >> 20) : "", device.name});
    } else {
      notes += formatted("{} is not available: {}\n", device.id, device.obstacle);
    }
  }
  for (const auto& [name, info, error] : compilers) {
    const std::vector<int>& known = info.architectures;
    const std::string range = known.empty() ? "AMD GPUs" : formatted("sm_{} to sm_{}", known.front(), known.back());
    notes += !error.empty() ? formatted("{} is not available: {}\n", name, error)
                            : formatted("{} {} compiles for {}: {}\n", name, info.version, range, info.path);
  }
  return formatted("{}\n{}", table.text(), report::printable(notes));
}

}  // namespace

ExitCode execute(const DevicesCommand& command) {
  const std::vector<Listing> devices = device::list_devices();
  const std::vector<Compiler> compilers{look_for("nvrtc", compiler::nvrtc_info),
                                        look_for("hiprtc", compiler::hiprtc_info),
                                        look_for("nvcc", toolchain::nvcc_info)};
  JsonObject json;
  json.add("version", 1)
      .add("devices", json_list(devices, device_as_json))
      .add("compilers", json_list(compilers, compiler_as_json));
  report::Terminal(stdout).write(command.json ? json.text() + "\n" : as_text(devices, compilers));
  return ExitCode::success;
}

}  // namespace cubin::tool
