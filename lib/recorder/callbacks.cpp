// The library's entry point, and what the recorder does around each of the driver's functions.
#include <cerrno>
#include <cstdio>

#include "recorder/cupti.hpp"
#include "recorder/driver.hpp"
#include "recorder/recorder.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace cubin::recorder {
namespace {

using Event = record::Folder::Event;

/// In a function whose name ends in _ptsz, stream 0 is the thread's own.
CUstream stream_of(const Call& call, CUstream stream) {
  return stream == nullptr && std::string_view(call.function_name).ends_with("_ptsz") ? CU_STREAM_PER_THREAD : stream;
}

template <typename Handle, typename Source>
void on_load(Recorder& recorder, const Call& call) {
  const auto [handle, source] = call.arguments<Handle*, Source>();
  if (!call.has_succeeded() || recorder.request.only_lists) return;
  if constexpr (std::is_same_v<Source, const char*>) {
    recorder.kernels.images.add(*handle, std::make_shared<LoadedImage>(std::string(source)));
  } else {
    recorder.kernels.images.add(*handle, std::make_shared<LoadedImage>(source));
  }
}

// At the entry, since another thread may get the same handle before the exit.
template <typename Handle>
void on_unload(Recorder& recorder, const Call& call) {
  if (!call.is_entry()) return;
  recorder.kernels.images.remove(std::get<0>(call.arguments<Handle>()));
  recorder.kernels.forget_handles();
}

void on_context_end(Recorder& recorder, const Call& /*call*/) {
  recorder.kernels.forget_handles();
  recorder.textures.clear();
}

void on_context_release(Recorder& recorder, const Call& call) {
  unsigned flags = 0;
  int is_active = 0;
  if (!call.has_succeeded()) return;
  driver().cuDevicePrimaryCtxGetState(std::get<0>(call.arguments<CUdevice>()), &flags, &is_active);
  if (is_active == 0) on_context_end(recorder, call);
}

template <bool kIsCooperative>
void on_launch(Recorder& recorder, const Call& call) {
  using record::Extent;
  const auto [handle, grid, block, shared, stream, arguments] =
      call.arguments<CUfunction, Extent, Extent, unsigned, CUstream, void**>();
  LaunchCall launch{handle, grid, block, shared, stream_of(call, stream), arguments};
  if constexpr (kIsCooperative) {
    static const CUlaunchAttribute cooperative{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {}, {.cooperative = 1}};
    launch.attributes = {&cooperative, 1};
  } else {
    launch.extra = std::get<6>(call.arguments<CUfunction, Extent, Extent, unsigned, CUstream, void**, void**>());
  }
  recorder.start(launch);
}

void on_extended_launch(Recorder& recorder, const Call& call) {
  const auto [config, handle, arguments, extra] = call.arguments<const CUlaunchConfig*, CUfunction, void**, void**>();
  if (config == nullptr) return;
  recorder.start({handle,
                  {config->gridDimX, config->gridDimY, config->gridDimZ},
                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                  config->sharedMemBytes,
                  stream_of(call, config->hStream),
                  arguments,
                  extra,
                  {config->attrs, config->attrs != nullptr ? config->numAttrs : 0}});
}

void on_deprecated_launch(Recorder& /*recorder*/, const Call& call) {
  if (call.is_entry()) unsupported("launches through this deprecated function are not recorded");
}

// It counts from the entry, so that no recording starts in between.
void on_capture_begin(Recorder& recorder, const Call& call) {
  if (!call.has_succeeded()) recorder.stream_captures += call.is_entry() ? 1 : -1;
}

// A capture may end with an error, and an error may leave it going on.
void on_capture_end(Recorder& recorder, const Call& call) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver().cuStreamIsCapturing(stream_of(call, std::get<0>(call.arguments<CUstream>())), &status);
  thread_local bool was_capturing = false;
  const bool is_capturing = status != CU_STREAM_CAPTURE_STATUS_NONE;
  if (std::exchange(was_capturing, is_capturing) && !is_capturing && !call.is_entry()) --recorder.stream_captures;
}

void on_instantiate(Recorder& recorder, const Call& call) {
  const auto [handle, graph] = call.arguments<CUgraphExec*, CUgraph>();
  if (!call.has_succeeded()) return;
  recorder.graphs.erase(*handle);
  recorder.graphs.try_emplace(*handle, graph, recorder.kernels);
}

void on_graph_destroy(Recorder& recorder, const Call& call) {
  if (call.is_entry()) recorder.graphs.erase(std::get<0>(call.arguments<CUgraphExec>()));
}

void on_graph_launch(Recorder& recorder, const Call& call) {
  const auto [handle, stream] = call.arguments<CUgraphExec, CUstream>();
  recorder.start(handle, stream_of(call, stream));
}

/// Null unless the call has changed a graph that matters.
Graph* changed_graph(Recorder& recorder, const Call& call) {
  return call.has_succeeded() ? recorder.graph_to_follow(std::get<0>(call.arguments<CUgraphExec>())) : nullptr;
}

void on_graph_update(Recorder& recorder, const Call& call) {
  if (Graph* const graph = changed_graph(recorder, call))
    graph->update(std::get<1>(call.arguments<CUgraphExec, CUgraph>()));
}

template <typename Parameters>
void on_node_change(Recorder& recorder, const Call& call) {
  const auto [handle, node, parameters] = call.arguments<CUgraphExec, CUgraphNode, const Parameters*>();
  if (Graph* const graph = changed_graph(recorder, call)) graph->set(node, *parameters);
}

void on_node_switch(Recorder& recorder, const Call& call) {
  const auto [handle, node, is_enabled] = call.arguments<CUgraphExec, CUgraphNode, unsigned>();
  if (Graph* const graph = changed_graph(recorder, call)) graph->set_enabled(node, is_enabled != 0);
}

void on_other_graph_change(Recorder& recorder, const Call& call) {
  if (Graph* const graph = changed_graph(recorder, call)) graph->give_up(call.function_name);
}

void on_texture_create(Recorder& recorder, const Call& call) {
  const auto [handle, resource, sampler] =
      call.arguments<CUtexObject*, const CUDA_RESOURCE_DESC*, const CUDA_TEXTURE_DESC*>();
  if (call.has_succeeded()) recorder.textures.add(*handle, *resource, *sampler);
}

void on_texture_destroy(Recorder& recorder, const Call& call) {
  if (call.is_entry()) recorder.textures.remove(std::get<0>(call.arguments<CUtexObject>()));
}

void on_array_destroy(Recorder& recorder, const Call& call) {
  if (call.is_entry()) recorder.textures.remove_those_of(std::get<0>(call.arguments<CUarray>()));
}

// The arrays that end with it are not known.
void on_array_owner_end(Recorder& recorder, const Call& /*call*/) { recorder.textures.remove_those_of(nullptr); }

using Handler = void (*)(Recorder&, const Call&);

struct Hook {
  std::string_view function;  ///< It stands for its _ptsz form too.
  Handler handler = nullptr;
  bool is_launch = false;  ///< The handler is then only for the entry.
};

constexpr auto kHooks = std::to_array<Hook>({
    {"cuLaunchKernel", on_launch<false>, /*is_launch=*/true},
    {"cuLaunchCooperativeKernel", on_launch<true>, /*is_launch=*/true},
    {"cuLaunchKernelEx", on_extended_launch, /*is_launch=*/true},
    {"cuGraphLaunch", on_graph_launch, /*is_launch=*/true},
    {"cuLaunch", on_deprecated_launch},
    {"cuLaunchGrid", on_deprecated_launch},
    {"cuLaunchGridAsync", on_deprecated_launch},
    {"cuLaunchCooperativeKernelMultiDevice", on_deprecated_launch},
    {"cuModuleLoad", on_load<CUmodule, const char*>},
    {"cuModuleLoadData", on_load<CUmodule, const void*>},
    {"cuModuleLoadDataEx", on_load<CUmodule, const void*>},
    {"cuModuleLoadFatBinary", on_load<CUmodule, const void*>},
    {"cuModuleUnload", on_unload<CUmodule>},
    {"cuLibraryLoadData", on_load<CUlibrary, const void*>},
    {"cuLibraryLoadFromFile", on_load<CUlibrary, const char*>},
    {"cuLibraryUnload", on_unload<CUlibrary>},
    {"cuCtxDestroy", on_context_end},
    {"cuCtxDestroy_v2", on_context_end},
    {"cuDevicePrimaryCtxRelease", on_context_release},
    {"cuDevicePrimaryCtxRelease_v2", on_context_release},
    {"cuDevicePrimaryCtxReset", on_context_end},
    {"cuDevicePrimaryCtxReset_v2", on_context_end},
    {"cuStreamBeginCapture", on_capture_begin},
    {"cuStreamBeginCapture_v2", on_capture_begin},
    {"cuStreamBeginCaptureToGraph", on_capture_begin},
    {"cuStreamBeginRecaptureToGraph", on_capture_begin},
    {"cuStreamEndCapture", on_capture_end},
    {"cuGraphInstantiate", on_instantiate},
    {"cuGraphInstantiate_v2", on_instantiate},
    {"cuGraphInstantiateWithFlags", on_instantiate},
    {"cuGraphInstantiateWithParams", on_instantiate},
    {"cuGraphExecDestroy", on_graph_destroy},
    {"cuGraphExecUpdate", on_graph_update},
    {"cuGraphExecUpdate_v2", on_graph_update},
    {"cuGraphExecKernelNodeSetParams_v2", on_node_change<CUDA_KERNEL_NODE_PARAMS>},
    {"cuGraphExecMemcpyNodeSetParams", on_node_change<CUDA_MEMCPY3D>},
    {"cuGraphExecMemsetNodeSetParams", on_node_change<CUDA_MEMSET_NODE_PARAMS>},
    {"cuGraphNodeSetEnabled", on_node_switch},
    {"cuGraphExecKernelNodeSetParams", on_other_graph_change},
    {"cuGraphExecChildGraphNodeSetParams", on_other_graph_change},
    {"cuGraphExecNodeSetParams", on_other_graph_change},
    {"cuTexObjectCreate", on_texture_create},
    {"cuTexObjectDestroy", on_texture_destroy},
    {"cuArrayDestroy", on_array_destroy},
    {"cuMipmappedArrayDestroy", on_array_owner_end},
    {"cuGraphicsUnregisterResource", on_array_owner_end},
});

/// It is never destroyed, since programs call the driver from their exit handlers.
Recorder* the_recorder = nullptr;
std::array<const Hook*, kFunctionIds> hooks_by_id{};

/// The program must go on as if nothing had happened, so the tool is told instead.
void report(const record::Folder& folder, const char* message) noexcept try {
  folder.note(Event::error, message);
} catch (const std::exception&) {
  std::fprintf(stderr, "cubin-tool capture: %s\n", message);
}

void dispatch(void* /*user_data*/, std::uint32_t /*domain*/, std::uint32_t id, const Call* call) noexcept {
  thread_local struct {
    bool is_busy = false;  // The recorder's own calls come here too.
    bool is_recording = false;
  } thread;
  const Hook& hook = *hooks_by_id[id];
  const bool ends_launch = hook.is_launch && !call->is_entry();
  if ((ends_launch && !thread.is_recording) || std::exchange(thread.is_busy, true)) return;
  const int programs_errno = errno;
  Recorder& recorder = *the_recorder;
  const std::scoped_lock lock(recorder.mutex);
  try {
    ends_launch ? recorder.finish(*call->result) : hook.handler(recorder, *call);
  } catch (const std::exception& error) {
    report(recorder.folder, formatted("{}: {}", call->function_name, error.what()).c_str());
  }
  errno = programs_errno;
  thread = {false, recorder.is_recording()};
}

bool register_hook(std::uint32_t id, std::string_view function) {
  constexpr std::string_view kSuffix = "_ptsz";
  if (function.ends_with(kSuffix)) function.remove_suffix(kSuffix.size());
  const auto* const found = std::ranges::find(kHooks, function, &Hook::function);
  if (found != kHooks.end()) hooks_by_id[id] = found;
  return found != kHooks.end();
}

void initialize(const record::Folder& folder) try {
  driver();
  the_recorder = new Recorder(folder);
  subscribe(the_recorder->request.cupti_candidates, dispatch, register_hook);
  folder.note(Event::loaded);
} catch (const std::exception& error) {
  report(folder, error.what());
}

}  // namespace
}  // namespace cubin::recorder

/// The driver calls this as it starts.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  const std::optional<std::string> folder = cubin::environment(cubin::record::kFolderVariable);
  if (folder && cubin::recorder::the_recorder == nullptr) cubin::recorder::initialize(cubin::record::Folder(*folder));
  return 1;
}
