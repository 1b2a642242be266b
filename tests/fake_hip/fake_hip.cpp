// Stands in for the HIP runtime of a machine with two GPUs. It is defined against the real header, stops the process at
// any misuse, and runs one kernel, axpy, on the host.
//
// FAKE_HIP_LOG names a file that gets a line for each call. FAKE_HIP_FAIL=function:status makes that function fail, and
// function:abort or function:hang do what a fault and an endless kernel do; `launch` stands for the wait after one.
// FAKE_HIP_WORKS=n makes axpy do nothing once its module has had n launches.
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <string>

namespace {

constexpr std::size_t kTotalMemory = std::size_t{4} << 30;

struct Block {
  std::size_t size;
  bool is_pinned;
};

struct Machine {
  bool is_initialised = false;
  bool has_unfinished_launch = false;
  int current = -1;
  std::map<const char*, Block> blocks;
  std::map<const void*, std::string> handles;  // What each is.
  std::map<const void*, const void*> module_of_function;
  std::map<const void*, unsigned long> launches_of_module;
  std::set<const void*> recorded_events;
} machine;

void require(bool condition, const std::string& rule) {
  if (condition) return;
  std::cerr << "the stand-in for HIP was misused: " << rule << std::endl;
  std::_Exit(99);
}

hipError_t injected(const std::string& function) {
  const char* const setting = std::getenv("FAKE_HIP_FAIL");
  const std::string failure = setting != nullptr ? setting : "";
  if (!failure.starts_with(function + ':')) return hipSuccess;
  const std::string how = failure.substr(function.size() + 1);
  if (how == "abort") {
    std::cerr << "Memory access fault by GPU node-1" << std::endl;
    std::abort();
  }
  if (how == "hang") ::sleep(60);
  return static_cast<hipError_t>(std::atoi(how.c_str()));  // NOLINT(cert-err34-c): after a hang, 0 will do.
}

/// Logs the call, and does `work` unless it is to fail.
template <typename Work, typename... Details>
hipError_t call(const std::string& function, const Work& work, const Details&... details) {
  require(machine.is_initialised || function == "hipInit", function + " before hipInit");
  if (const char* const path = std::getenv("FAKE_HIP_LOG")) {
    std::ofstream log(path, std::ios::app);
    ((log << function) << ... << (" " + (std::ostringstream() << details).str())) << '\n';
  }
  const hipError_t status = injected(function);
  if (status == hipSuccess) work();
  return status;
}

template <typename Handle>
void create(Handle* handle, const std::string& kind) {
  require(machine.current >= 0, "a " + kind + " before hipSetDevice");
  *handle = static_cast<Handle>(std::calloc(1, 256));  // A module's room is its one variable.
  machine.handles[*handle] = kind;
}

void require_live(const void* handle, const std::string& kind) {
  require(machine.handles.contains(handle) && machine.handles[handle] == kind, "not a live " + kind);
}

void destroy(void* handle, const std::string& kind) {
  require_live(handle, kind);
  machine.handles.erase(handle);  // It is not freed, so that no later one gets its address.
}

bool is_allocated(const void* pointer, std::size_t size) {
  const auto* const start = static_cast<const char*>(pointer);
  const auto after = machine.blocks.upper_bound(start);
  if (after != machine.blocks.begin() && start + size <= std::prev(after)->first + std::prev(after)->second.size)
    return true;
  return machine.handles.contains(pointer) && size <= 256;
}

std::size_t free_memory() {
  std::size_t free = kTotalMemory;
  for (const auto& [start, block] : machine.blocks) free -= block.size;
  return free;
}

hipError_t allocate(const char* function, void** pointer, std::size_t size, bool is_pinned) {
  if (size > free_memory()) return hipErrorOutOfMemory;
  const auto work = [&] {
    require(machine.current >= 0 && size != 0, "an allocation before hipSetDevice, or of nothing");
    *pointer = std::aligned_alloc(256, size + 256);
    machine.blocks[static_cast<char*>(*pointer)] = {size, is_pinned};
  };
  return call(function, work, size);
}

hipError_t release(const char* function, void* pointer, bool is_pinned) {
  return call(function, [&] {
    const auto block = machine.blocks.extract(static_cast<char*>(pointer));
    require(block && block.mapped().is_pinned == is_pinned, "freeing what was not allocated that way");
    std::free(pointer);
  });
}

/// axpy(float slope, const float* xs, const float* offsets, float* ys, int count), along x alone.
void run_axpy(std::size_t threads, void** arguments) {
  const auto argument = [&]<typename Value>(std::size_t index, Value value) {
    std::memcpy(&value, arguments[index], sizeof(Value));
    return value;
  };
  float* const none = nullptr;
  const float* const xs = argument(1, none);
  const float* const offsets = argument(2, none);
  float* const ys = argument(3, none);
  for (std::size_t at = 0; at < std::min(threads, static_cast<std::size_t>(argument(4, 0))); ++at) {
    require(is_allocated(xs + at, 4) && is_allocated(offsets + at, 4) && is_allocated(ys + at, 4), "a wild pointer");
    ys[at] = argument(0, 0.0F) * xs[at] + offsets[at];
  }
}

hipError_t launch(const char* function, hipFunction_t kernel, dim3 grid, dim3 block, unsigned shared,
                  hipStream_t stream, void** arguments) {
  const auto work = [&] {
    require_live(machine.module_of_function[kernel], "module");
    require_live(stream, "stream");
    const char* const limit = std::getenv("FAKE_HIP_WORKS");
    const unsigned long earlier = machine.launches_of_module[machine.module_of_function[kernel]]++;
    if (machine.handles[kernel] == "axpy" && (limit == nullptr || earlier < std::stoul(limit)))
      run_axpy(std::size_t{grid.x} * block.x, arguments);
    machine.has_unfinished_launch = true;
  };
  return call(function, work, "grid", grid.x, grid.y, grid.z, "block", block.x, block.y, block.z, "shared", shared);
}

hipError_t describe(const char* function, void* properties, std::size_t offset, int device) {
  const std::string name = device == 0 ? "gfx90a:sramecc+:xnack-" : "gfx1030";
  return call(function, [&] { std::memcpy(static_cast<char*>(properties) + offset, name.c_str(), name.size() + 1); });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): HIP's own names.
extern "C" {

/// For tests: how many blocks, modules, streams and events there are.
std::size_t fake_hip_live_objects() {
  return machine.blocks.size() + machine.handles.size() - machine.module_of_function.size();
}

const char* hipGetErrorName(hipError_t status) {
  return status == hipErrorIllegalAddress ? "hipErrorIllegalAddress" : "hipErrorOther";
}

hipError_t hipInit(unsigned flags) {
  return call("hipInit", [&] { machine.is_initialised = flags == 0; });
}

hipError_t hipGetDeviceCount(int* count) {
  return call("hipGetDeviceCount", [&] { *count = 2; });
}

hipError_t hipSetDevice(int device) {
  return call(
      "hipSetDevice", [&] { machine.current = device; }, device);
}

hipError_t hipDeviceGetName(char* name, int room, hipDevice_t device) {
  return call("hipDeviceGetName",
              [&] { std::strncpy(name, device == 0 ? "Stand-in" : "", static_cast<std::size_t>(room)); });
}

hipError_t hipDeviceTotalMem(std::size_t* bytes, hipDevice_t /*device*/) {
  return call("hipDeviceTotalMem", [&] { *bytes = kTotalMemory; });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*device*/) {
  static const std::map<hipDeviceAttribute_t, int> known{{hipDeviceAttributeCooperativeLaunch, 1},
                                                         {hipDeviceAttributeMaxBlockDimX, 1024},
                                                         {hipDeviceAttributeMaxBlockDimY, 512},
                                                         {hipDeviceAttributeMaxBlockDimZ, 256},
                                                         {hipDeviceAttributeMaxGridDimX, 0x7fffffff},
                                                         {hipDeviceAttributeMaxGridDimY, 65536},
                                                         {hipDeviceAttributeMaxGridDimZ, 65535},
                                                         {hipDeviceAttributeMaxThreadsPerBlock, 1024},
                                                         {hipDeviceAttributeMultiprocessorCount, 104},
                                                         {hipDeviceAttributeMaxThreadsPerMultiProcessor, 2048},
                                                         {hipDeviceAttributeMaxSharedMemoryPerBlock, 65536}};
  require(known.contains(attribute), "an unknown attribute");
  return call("hipDeviceGetAttribute", [&] { *value = known.at(attribute); });
}

// Newer headers give this name to the newer function.
hipError_t properties_of_rocm5(void* properties, int device) __asm__("hipGetDeviceProperties");
hipError_t properties_of_rocm5(void* properties, int device) {
  return describe("hipGetDeviceProperties", properties, 396, device);
}

#if CUBIN_ROCM_RELEASE > 5
hipError_t properties_of_rocm6(void* properties, int device) __asm__("hipGetDevicePropertiesR0600");
hipError_t properties_of_rocm6(void* properties, int device) {
  return describe("hipGetDevicePropertiesR0600", properties, 1160, device);
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                            hipStream_t stream, void** arguments) {
  return launch("hipModuleLaunchCooperativeKernel", kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                shared, stream, arguments);
}
#endif

hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                 hipStream_t stream, void** arguments, void** extra) {
  require(extra == nullptr, "arguments given both ways");
  return launch("hipModuleLaunchKernel", kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream,
                arguments);
}

hipError_t hipMalloc(void** pointer, std::size_t size) { return allocate("hipMalloc", pointer, size, false); }
hipError_t hipFree(void* pointer) { return release("hipFree", pointer, false); }
hipError_t hipHostMalloc(void** pointer, std::size_t size, unsigned /*flags*/) {
  return allocate("hipHostMalloc", pointer, size, true);
}
hipError_t hipHostFree(void* pointer) { return release("hipHostFree", pointer, true); }

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return call("hipMemGetInfo", [&] {
    *free = free_memory();
    *total = kTotalMemory;
  });
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind, hipStream_t stream) {
  return call("hipMemcpyAsync", [&] {
    require_live(stream, "stream");
    require(kind == hipMemcpyDefault && (is_allocated(to, size) || is_allocated(from, size)), "a copy out of bounds");
    std::memcpy(to, from, size);
  });
}

hipError_t hipMemsetAsync(void* to, int /*value*/, std::size_t size, hipStream_t stream) {
  require_live(stream, "stream");
  return call("hipMemsetAsync", [&] { require(is_allocated(to, size), "a fill out of bounds"); });
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  return call("hipStreamCreate", [&] { create(stream, "stream"); });
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  return call("hipStreamDestroy", [&] { destroy(stream, "stream"); });
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  const hipError_t status = call("hipStreamSynchronize", [&] { require_live(stream, "stream"); });
  const bool was_launched = machine.has_unfinished_launch;
  machine.has_unfinished_launch = false;
  return was_launched ? injected("launch") : status;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  const auto* const bytes = static_cast<const unsigned char*>(image);
  require(std::memcmp(image, "\177ELF", 4) == 0 && bytes[18] == 224, "not a code object");
  require(bytes[48] == (machine.current == 0 ? 0x3f : 0x36), "a code object for another GPU");  // In e_flags.
  return call("hipModuleLoadData", [&] { create(module, "module"); });
}
hipError_t hipModuleUnload(hipModule_t module) {
  return call("hipModuleUnload", [&] { destroy(module, "module"); });
}
hipError_t hipModuleGetFunction(hipFunction_t* kernel, hipModule_t module, const char* name) {
  require_live(module, "module");
  const auto work = [&] {
    create(kernel, name);
    machine.module_of_function[*kernel] = module;
  };
  return call("hipModuleGetFunction", work, name);
}
hipError_t hipModuleGetGlobal(hipDeviceptr_t* pointer, std::size_t* /*size*/, hipModule_t module, const char* name) {
  require_live(module, "module");
  return call(
      "hipModuleGetGlobal", [&] { *pointer = module; }, name);
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return call("hipEventCreate", [&] { create(event, "event"); });
}
hipError_t hipEventDestroy(hipEvent_t event) {
  return call("hipEventDestroy", [&] { destroy(event, "event"); });
}
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  require_live(event, "event");
  require_live(stream, "stream");
  return call("hipEventRecord", [&] { machine.recorded_events.insert(event); });
}
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  require(machine.recorded_events.erase(start) + machine.recorded_events.erase(stop) == 2, "an event was not recorded");
  require(!machine.has_unfinished_launch, "the time was read before the work was over");
  return call("hipEventElapsedTime", [&] { *milliseconds = 0.25F; });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
