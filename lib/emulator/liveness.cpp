#include "emulator/liveness.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace cubin::emulator {
namespace {

/// Whether the step's results and sources are all that it touches, and it writes all of its results.
bool has_exact_lists(const Step& step) {
  if (step.opcode == Opcode::load || step.opcode == Opcode::store) return step.access.proxy == Proxy::generic;
  return step.is_pure() || step.opcode == Opcode::special || step.opcode == Opcode::atomic;
}

bool lists(const std::vector<RegisterIndex>& registers, RegisterIndex reg) {
  return std::find(registers.begin(), registers.end(), reg) != registers.end();
}

/// The kernel's basic blocks, which are numbered in order.
class FlowGraph {
 public:
  explicit FlowGraph(const Program& program) : readers_(program.register_count), writers_(program.register_count) {
    const std::uint32_t entry = program.kernel_function().entry;
    const std::span steps = std::span(program.steps).subspan(entry);
    std::vector<std::uint32_t> block_of;
    for (const bool is_leader : find_leaders(program)) {
      if (is_leader) predecessors_.emplace_back();
      block_of.push_back(static_cast<std::uint32_t>(predecessors_.size() - 1));
    }
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Step& step = steps[index];
      const std::uint32_t block = block_of[index];
      note_registers(step, block);
      for (const std::uint32_t target : step.targets) predecessors_[block_of[target - entry]].push_back(block);
      if (step.falls_through() && index + 1 < steps.size() && block_of[index + 1] != block)
        predecessors_[block + 1].push_back(block);
    }
    visitor_.resize(predecessors_.size(), ~RegisterIndex{0});
  }

  /// Walks back from the blocks that read the register, as far as those that write it.
  bool is_live_at_entry(RegisterIndex reg) {
    for (const std::uint32_t block : writers_[reg]) visitor_[block] = reg;
    std::vector<std::uint32_t> pending = readers_[reg];
    while (!pending.empty()) {
      const std::uint32_t block = pending.back();
      pending.pop_back();
      if (block == 0) return true;
      for (const std::uint32_t earlier : predecessors_[block]) {
        if (std::exchange(visitor_[earlier], reg) != reg) pending.push_back(earlier);
      }
    }
    return false;
  }

 private:
  void note_registers(const Step& step, std::uint32_t block) {
    const auto ends_here = [block](const std::vector<std::uint32_t>& list) {
      return !list.empty() && list.back() == block;
    };
    for (const RegisterIndex reg : reads_of(step)) {
      if (reg < readers_.size() && !ends_here(writers_[reg]) && !ends_here(readers_[reg]))
        readers_[reg].push_back(block);
    }
    if (!is_sure_to_write(step)) return;
    for (const RegisterIndex reg : step.results) {
      if (!ends_here(writers_[reg])) writers_[reg].push_back(block);
    }
  }

  std::vector<std::vector<std::uint32_t>> readers_;  // By register: the blocks that read it before they write it.
  std::vector<std::vector<std::uint32_t>> writers_;  // By register: the blocks that are sure to write it.
  std::vector<std::vector<std::uint32_t>> predecessors_;
  std::vector<RegisterIndex> visitor_;  // By block: the last register whose walk got to its end.
};

}  // namespace

std::vector<RegisterIndex> reads_of(const Step& step) {
  std::vector<RegisterIndex> reads = step.sources;
  reads.insert(reads.end(), {step.guard, step.address.base, step.address.base + (step.address.is_wide ? 1 : 0)});
  if (step.opcode == Opcode::compute || step.opcode == Opcode::copy) return reads;
  for (const RegisterIndex reg : step.operands) {
    if (lists(step.results, reg) && !has_exact_lists(step)) reads.push_back(reg);
    if (lists(step.results, reg) || lists(step.sources, reg)) continue;
    // The sources leave out operands whose unset bits are not followed, and nothing says how wide those are. The
    // widest are an atomic's 128 bits, and a barrier's or a shuffle's 32. No other has more than 64.
    const unsigned words = step.opcode == Opcode::atomic ? 4 : step.converges && step.opcode != Opcode::wgmma ? 1 : 2;
    for (unsigned word = 0; word < words; ++word) reads.push_back(reg + word);
  }
  return reads;
}

bool is_sure_to_write(const Step& step) { return step.guard == kNoGuard && has_exact_lists(step); }

std::vector<bool> find_leaders(const Program& program) {
  const std::uint32_t entry = program.kernel_function().entry;
  std::vector<bool> is_leader(program.steps.size() - entry);
  is_leader[0] = true;
  for (std::size_t index = 0; index < is_leader.size(); ++index) {
    const Step& step = program.steps[entry + index];
    for (const std::uint32_t target : step.targets) is_leader[target - entry] = true;
    if ((step.opcode == Opcode::leave || !step.targets.empty() || !step.falls_through()) &&
        index + 1 < is_leader.size())
      is_leader[index + 1] = true;
  }
  return is_leader;
}

std::vector<bool> find_live_at_entry(const Program& program) {
  FlowGraph graph(program);
  std::vector<bool> is_live(program.register_count);
  for (RegisterIndex reg = 0; reg < program.register_count; ++reg) is_live[reg] = graph.is_live_at_entry(reg);
  return is_live;
}

}  // namespace cubin::emulator
