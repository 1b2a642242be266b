// Bourdoncle's weak topological order, over basic blocks: find the strongly connected components, put each one's head
// first, and order the rest of it in the same way.
#include "emulator/statement_order.hpp"

#include <algorithm>
#include <limits>

#include "support/error.hpp"

namespace cubin::emulator {
namespace {

struct BasicBlock {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::size_t> successors{};
  std::size_t number = 0;  // In the depth-first search; 0 until it is visited.
};

std::vector<BasicBlock> find_basic_blocks(const ptx::Body& body) {
  const std::size_t count = body.statements.size();
  std::vector<std::size_t> starts{0, count};
  for (std::size_t index = 0; index < count; ++index) {
    const std::vector<std::size_t> targets = body.targets_of(body.statements[index]);
    starts.insert(starts.end(), targets.begin(), targets.end());
    if (!targets.empty() || !falls_through(body.statements[index])) starts.push_back(index + 1);
  }
  std::sort(starts.begin(), starts.end());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

  std::vector<BasicBlock> blocks;
  for (std::size_t index = 0; index + 1 < starts.size(); ++index) {
    BasicBlock block{starts[index], starts[index + 1]};
    const ptx::Statement& last = body.statements[block.end - 1];
    for (const std::size_t target : body.targets_of(last)) {
      block.successors.push_back(
          static_cast<std::size_t>(std::lower_bound(starts.begin(), starts.end(), target) - starts.begin()));
    }
    if (falls_through(last)) block.successors.push_back(index + 1);  // Visited last, so it is placed next.
    blocks.push_back(std::move(block));
  }
  blocks.push_back({count, count + 1});
  return blocks;
}

class Orderer {
 public:
  explicit Orderer(std::vector<BasicBlock> blocks) : blocks_(std::move(blocks)) {}

  std::vector<std::size_t> order() {
    visit(0, 0);
    std::reverse(reversed_.begin(), reversed_.end());
    return std::move(reversed_);
  }

 private:
  static constexpr std::size_t kPlaced = std::numeric_limits<std::size_t>::max();
  static constexpr int kMaxDepth = 30'000;
  static constexpr std::size_t kMaxLoopDepth = 1000;

  /// Returns the lowest number that can be reached from the block and is not placed yet.
  std::size_t visit(std::size_t index, int depth) {
    if (depth > kMaxDepth)
      unsupported("the CPU device cannot run a function with a path of over {} branches", kMaxDepth);
    if (visited_ > kMaxLoopDepth * blocks_.size())  // A block is visited once for each loop that it is in.
      unsupported("the CPU device cannot run a function whose loops nest over {} deep", kMaxLoopDepth);
    BasicBlock& block = blocks_[index];
    open_.push_back(index);
    block.number = ++visited_;
    std::size_t lowest = block.number;
    for (const std::size_t next : block.successors) {
      lowest = std::min(lowest, blocks_[next].number == 0 ? visit(next, depth + 1) : blocks_[next].number);
    }
    if (lowest != block.number) return lowest;

    block.number = kPlaced;
    for (; open_.back() != index; open_.pop_back()) blocks_[open_.back()].number = 0;
    open_.pop_back();
    for (const std::size_t next : block.successors) {
      if (blocks_[next].number == 0) visit(next, depth + 1);
    }
    for (std::size_t statement = block.end; statement-- > block.begin;) reversed_.push_back(statement);
    return lowest;
  }

  std::vector<BasicBlock> blocks_;
  std::vector<std::size_t> open_;
  std::vector<std::size_t> reversed_;
  std::size_t visited_ = 0;
};

}  // namespace

bool falls_through(const ptx::Statement& statement) {
  const std::string_view opcode = statement.opcode;
  return statement.guard ||
         (opcode != "bra" && opcode != "brx" && opcode != "ret" && opcode != "exit" && opcode != "trap");
}

std::vector<std::size_t> order_statements(const ptx::Body& body) { return Orderer(find_basic_blocks(body)).order(); }

}  // namespace cubin::emulator
