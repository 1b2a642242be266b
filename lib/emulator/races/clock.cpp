#include "emulator/races/clock.hpp"

#include <algorithm>

namespace cubin::emulator::races {

/// A Patricia trie. A leaf has one block's times. A branch has the blocks that agree with `block` above `bit`.
struct Clock::Node {
  struct Entry {
    Agent agent;
    std::uint32_t time;
    Mask lanes;

    friend bool operator==(const Entry&, const Entry&) = default;
  };

  std::uint32_t block = 0;
  std::uint32_t bit = 0;  ///< The one that tells the children apart, or 0 in a leaf.
  std::array<Pointer, 2> children{};

  std::uint32_t all_threads = 0;  ///< The time that holds for all threads.
  std::vector<Entry> later{};     ///< By agent, and then latest first. An agent's entries have no lane in common.

  [[nodiscard]] bool covers(std::uint32_t other) const { return (block ^ other) >> 1 < bit || block == other; }
  [[nodiscard]] unsigned side_of(std::uint32_t other) const { return (other & bit) != 0 ? 1 : 0; }
};

Clock::Clock(const Stamp& stamp, Mask lanes)
    : root_(std::make_shared<const Node>(Node{.block = stamp.block, .later = {{stamp.agent, stamp.time, lanes}}})) {}

Clock Clock::of_block(std::uint32_t block, std::uint32_t time) {
  Clock clock;
  clock.root_ = std::make_shared<const Node>(Node{.block = block, .all_threads = time});
  return clock;
}

const Clock::Node* Clock::leaf_of(std::uint32_t block) const {
  const Node* node = root_.get();
  while (node != nullptr && node->bit != 0) node = node->children[node->side_of(block)].get();
  return node != nullptr && node->block == block ? node : nullptr;
}

Clock Clock::past_fence(std::uint32_t block, Proxy proxy) const {
  Clock fenced;
  if (const Node* const leaf = leaf_of(block)) {
    Node copy = *leaf;
    copy.block = Stamp{block}.past_fence(proxy).block;
    std::erase_if(copy.later, [](const Node::Entry& entry) { return Stamp{.agent = entry.agent}.is_async(); });
    fenced.root_ = std::make_shared<const Node>(std::move(copy));
  }
  return fenced;
}

Mask Clock::lanes_at(const Stamp& stamp) const {
  const Node* const node = leaf_of(stamp.block);
  if (node == nullptr) return 0;
  if (!stamp.is_async() && stamp.time <= node->all_threads) return kAllLanes;
  Mask lanes = 0;
  auto entry = std::partition_point(node->later.begin(), node->later.end(),
                                    [&](const Node::Entry& each) { return each.agent < stamp.agent; });
  for (; entry != node->later.end() && entry->agent == stamp.agent && entry->time >= stamp.time; ++entry)
    lanes |= entry->lanes;
  return lanes;
}

// Wherever the result equals one of the two, it is that very node. Later merges then stop at equal pointers.
Clock::Pointer Clock::merged(const Pointer& a, const Pointer& b) {
  if (!a || a == b) return b;
  if (b->bit > a->bit) return merged(b, a);
  if (!a->covers(b->block)) {
    Node branch{.block = a->block, .bit = std::bit_floor(a->block ^ b->block)};
    branch.children[branch.side_of(a->block)] = a;
    branch.children[branch.side_of(b->block)] = b;
    return std::make_shared<const Node>(std::move(branch));
  }
  if (a->bit == 0) return merged_blocks(a, b);

  std::array<Pointer, 2> children = a->children;
  if (a->bit == b->bit) {
    children = {merged(children[0], b->children[0]), merged(children[1], b->children[1])};
  } else {
    Pointer& child = children[a->side_of(b->block)];
    child = merged(child, b);
  }
  if (children == b->children) return b;
  if (children == a->children) return a;
  return std::make_shared<const Node>(Node{a->block, a->bit, std::move(children)});
}

Clock::Pointer Clock::merged_blocks(const Pointer& a, const Pointer& b) {
  if (a->later.empty() && b->later.empty()) return a->all_threads > b->all_threads ? a : b;
  Node leaf{.block = a->block, .all_threads = std::max(a->all_threads, b->all_threads)};
  std::vector<Node::Entry>& entries = leaf.later;
  entries.resize(a->later.size() + b->later.size());
  std::merge(a->later.begin(), a->later.end(), b->later.begin(), b->later.end(), entries.begin(),
             [](const auto& x, const auto& y) { return x.agent != y.agent ? x.agent < y.agent : x.time > y.time; });

  std::size_t kept = 0;
  Mask covered = 0;  // By the agent's later entries.
  for (Node::Entry entry : entries) {
    const bool is_same_agent = kept != 0 && entries[kept - 1].agent == entry.agent;
    if (!is_same_agent) covered = 0;
    entry.lanes &= ~covered;
    if (entry.lanes == 0 || (entry.agent < kFirstCopyAgent && entry.time <= leaf.all_threads)) continue;
    covered |= entry.lanes;
    if (is_same_agent && entries[kept - 1].time == entry.time) {
      entries[kept - 1].lanes |= entry.lanes;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);

  for (const Pointer* const same : {&b, &a}) {
    if ((*same)->all_threads == leaf.all_threads && (*same)->later == entries) return *same;
  }
  return std::make_shared<const Node>(std::move(leaf));
}

}  // namespace cubin::emulator::races
