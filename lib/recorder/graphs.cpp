#include "recorder/graphs.hpp"

#include <set>

#include "recorder/driver.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace cubin::recorder {
namespace {

constexpr const char* kCannotRead = "cannot read the graph";

/// Of the nodes that are ready, the one that was added first goes first. So a graph that was captured from streams
/// keeps the order of the program's calls.
std::vector<CUgraphNode> nodes_in_order(CUgraph graph) {
  std::size_t count = 0;
  check(driver().cuGraphGetNodes(graph, nullptr, &count), kCannotRead);
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) check(driver().cuGraphGetNodes(graph, nodes.data(), &count), kCannotRead);
  check(driver().cuGraphGetEdges_v2(graph, nullptr, nullptr, nullptr, &count), kCannotRead);
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> kinds(count);
  if (count != 0) check(driver().cuGraphGetEdges_v2(graph, from.data(), to.data(), kinds.data(), &count), kCannotRead);

  std::map<CUgraphNode, std::size_t> index_of;
  for (std::size_t index = 0; index < nodes.size(); ++index) index_of[nodes[index]] = index;
  std::vector<std::size_t> awaited(nodes.size());
  std::vector<std::vector<std::size_t>> dependents(nodes.size());
  for (std::size_t edge = 0; edge < count; ++edge)
    ++awaited[dependents[index_of.at(from[edge])].emplace_back(index_of.at(to[edge]))];

  std::set<std::size_t> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (awaited[index] == 0) ready.insert(index);
  }
  std::vector<CUgraphNode> ordered;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    ordered.push_back(nodes[next]);
    for (const std::size_t dependent : dependents[next]) {
      if (--awaited[dependent] == 0) ready.insert(dependent);
    }
  }
  return ordered;
}

template <typename Parameters>
Parameters parameters_of(CUgraphNode node, CUresult (*get)(CUgraphNode, Parameters*)) {
  Parameters parameters{};
  check(get(node, &parameters), kCannotRead);
  return parameters;
}

CUfunction handle_of(const CUDA_KERNEL_NODE_PARAMS& parameters) {
  return parameters.func != nullptr ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern);
}

std::array<CUlaunchAttribute, 2> attributes_of(CUgraphNode node) {
  std::array<CUlaunchAttribute, 2> attributes{};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  for (CUlaunchAttribute& attribute : attributes)
    driver().cuGraphKernelNodeGetAttribute(node, attribute.id, &attribute.value);
  return attributes;
}

Graph::Action read_fill(const CUDA_MEMSET_NODE_PARAMS& fill) {
  if (fill.height > 1) return "it has a memset of several rows";
  return record::Fill{fill.dst, fill.width * fill.elementSize, fill.value, fill.elementSize};
}

Graph::Action read_copy(const CUDA_MEMCPY3D& copy) {
  const bool is_offset = copy.srcY != 0 || copy.srcZ != 0 || copy.dstY != 0 || copy.dstZ != 0;
  if (copy.Height > 1 || copy.Depth > 1 || is_offset) return "it has a memcpy of two or three axes";
  if (copy.srcMemoryType == CU_MEMORYTYPE_ARRAY || copy.dstMemoryType == CU_MEMORYTYPE_ARRAY)
    return "it has a memcpy of a CUDA array";
  const auto address = [](CUmemorytype type, const void* host, CUdeviceptr device) -> std::uint64_t {
    return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<std::uintptr_t>(host) : device;
  };
  return record::Copy{address(copy.dstMemoryType, copy.dstHost, copy.dstDevice) + copy.dstXInBytes,
                      address(copy.srcMemoryType, copy.srcHost, copy.srcDevice) + copy.srcXInBytes, copy.WidthInBytes};
}

}  // namespace

Graph::Graph(CUgraph graph, Kernels& kernels) : kernels_(kernels) {
  add_nodes(graph);
  if (matches_) tally_ = kernels.tally_for("graph " + joined(symbols_, " "), "");
}

Work Graph::work() const {
  Work work;
  for (const Node& node : nodes_) {
    if (!node.is_enabled) continue;
    std::visit(Overloaded{[&](const SavedLaunch& launch) { launch.add_to(work); },
                          [&](const record::Region& allocation) {
                            work.allocations.emplace_back(allocation).first_step = work.steps.size();
                          },
                          [](const Obstacle& obstacle) { unsupported("{}", obstacle); },
                          [&](const auto& transfer) { work.steps.emplace_back(transfer); }},
               node.action);
  }
  return work;
}

// The driver takes only a graph of the same form. Later changes still name the first graph's nodes.
void Graph::update(CUgraph graph) {
  const std::vector<Node> earlier = std::exchange(nodes_, {});
  symbols_.clear();
  add_nodes(graph);
  for (std::size_t index = 0; index < std::min(earlier.size(), nodes_.size()); ++index)
    nodes_[index] = {earlier[index].handle, std::move(nodes_[index].action), earlier[index].is_enabled};
}

void Graph::set(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  Node* const changed = find(node);
  if (changed == nullptr) return;
  const Action earlier = std::exchange(changed->action, read_kernel(parameters, {}));
  const auto* const old = std::get_if<SavedLaunch>(&earlier);
  if (auto* const saved = std::get_if<SavedLaunch>(&changed->action); saved != nullptr && old != nullptr) {
    saved->launch.cluster = old->launch.cluster;
    saved->launch.is_cooperative = old->launch.is_cooperative;
  }
}

void Graph::set(CUgraphNode node, const CUDA_MEMCPY3D& parameters) {
  if (Node* const changed = find(node)) changed->action = read_copy(parameters);
}

void Graph::set(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS& parameters) {
  if (Node* const changed = find(node)) changed->action = read_fill(parameters);
}

void Graph::set_enabled(CUgraphNode node, bool is_enabled) {
  if (Node* const changed = find(node)) changed->is_enabled = is_enabled;
}

void Graph::give_up(std::string_view function) {
  nodes_.push_back({nullptr, formatted("the program changed it with {}", function)});
}

void Graph::add_nodes(CUgraph graph) {
  for (CUgraphNode node : nodes_in_order(graph)) add_node(node);
}

void Graph::add_node(CUgraphNode node) {
  const auto add = [&](Action action) { nodes_.push_back({node, std::move(action)}); };
  switch (parameters_of(node, driver().cuGraphNodeGetType)) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(node, driver().cuGraphKernelNodeGetParams);
      const Kernel& kernel = kernels_.identify(handle_of(parameters));
      symbols_.push_back(kernel.symbol);
      matches_ |= kernel.tally.launches != nullptr;
      return add(read_kernel(parameters, attributes_of(node)));
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: return add(read_copy(parameters_of(node, driver().cuGraphMemcpyNodeGetParams)));
    case CU_GRAPH_NODE_TYPE_MEMSET: return add(read_fill(parameters_of(node, driver().cuGraphMemsetNodeGetParams)));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      const CUDA_MEM_ALLOC_NODE_PARAMS allocation = parameters_of(node, driver().cuGraphMemAllocNodeGetParams);
      if (allocation.bytesize != 0)
        add(record::Region{record::Region::Kind::graph, allocation.dptr, allocation.bytesize});
      return;
    }
    case CU_GRAPH_NODE_TYPE_GRAPH: return add_nodes(parameters_of(node, driver().cuGraphChildGraphNodeGetGraph));
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return add("it has a conditional node");
    default: return;  // If a host function or the like changes the results, the replay shows that.
  }
}

Graph::Action Graph::read_kernel(const CUDA_KERNEL_NODE_PARAMS& parameters,
                                 std::span<const CUlaunchAttribute> attributes) try {
  return save_launch({handle_of(parameters),
                      {parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
                      {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
                      parameters.sharedMemBytes,
                      nullptr,
                      parameters.kernelParams,
                      parameters.extra,
                      attributes},
                     kernels_);
} catch (const Error& error) {
  return error.what();
}

Graph::Node* Graph::find(CUgraphNode node) {
  const auto found = std::ranges::find(nodes_, node, &Node::handle);
  return found != nodes_.end() ? &*found : nullptr;
}

}  // namespace cubin::recorder
