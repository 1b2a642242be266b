// An executable graph cannot be read, so the recorder keeps a copy of each, and follows the changes to it.
#pragma once

#include "recorder/launches.hpp"

namespace cubin::recorder {

class Graph {
 public:
  /// Why a node cannot be recorded.
  using Obstacle = std::string;
  using Action = std::variant<SavedLaunch, record::Fill, record::Copy, record::Region, Obstacle>;

  /// For the graph that has just been instantiated.
  Graph(CUgraph graph, Kernels& kernels);

  /// Of its kernels, in order.
  [[nodiscard]] const std::vector<std::string>& symbols() const { return symbols_; }
  /// It matches the request if any of its kernels does. Graphs of the same kernels count as one.
  [[nodiscard]] const Tally& tally() const { return tally_; }

  /// Its nodes, in an order that their dependencies allow. Throws if one cannot be recorded.
  [[nodiscard]] Work work() const;

  // The changes that the program may make.
  void update(CUgraph graph);
  void set(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters);
  void set(CUgraphNode node, const CUDA_MEMCPY3D& parameters);
  void set(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS& parameters);
  void set_enabled(CUgraphNode node, bool is_enabled);
  /// For any other change.
  void give_up(std::string_view function);

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    Action action;
    bool is_enabled = true;
  };

  void add_nodes(CUgraph graph);
  void add_node(CUgraphNode node);
  Action read_kernel(const CUDA_KERNEL_NODE_PARAMS& parameters, std::span<const CUlaunchAttribute> attributes);
  Node* find(CUgraphNode node);

  Kernels& kernels_;
  std::vector<Node> nodes_;
  std::vector<std::string> symbols_;
  Tally tally_;
  bool matches_ = false;
};

}  // namespace cubin::recorder
