#include "emulator/unset/branches.hpp"

#include <set>

namespace cubin::emulator {
namespace {

std::vector<std::uint32_t> successors_of(const Step& step, std::uint32_t index) {
  std::vector<std::uint32_t> successors = step.targets;
  if (step.opcode == Opcode::leave) successors.push_back(BranchSides::kEndOfFunction);
  const bool jumps = step.opcode == Opcode::branch || step.opcode == Opcode::leave || step.opcode == Opcode::trap;
  if (!jumps || step.guard != kNoGuard) successors.push_back(index + 1);
  return successors;
}

}  // namespace

bool has_effect(const Step& step) {
  switch (step.opcode) {
    case Opcode::store: return step.access.space != Space::local;
    case Opcode::atomic:
    case Opcode::async:
    case Opcode::mbarrier:
    case Opcode::barrier: return true;
    default: return false;
  }
}

// Only loops branch backwards (statement_order.hpp). So if the lowest of the steps that were reached is always followed
// first, the sides have joined when one step is left.
BranchSides::BranchSides(const Program& program, std::uint32_t branch) {
  std::set<std::uint32_t> visited;
  std::set<std::uint32_t> reached;
  const auto follow = [&](std::uint32_t index) {
    visited.insert(index);
    for (const std::uint32_t next : successors_of(program.steps[index], index)) {
      if (!visited.contains(next)) reached.insert(next);
    }
  };
  for (follow(branch); reached.size() > 1;) {
    const std::uint32_t index = reached.extract(reached.begin()).value();
    const Step& step = program.steps[index];
    results.insert(results.end(), step.results.begin(), step.results.end());
    (step.access.operation == AtomicOperation::cas ? retries_swap : has_effects) |= has_effect(step);
    follow(index);
  }
  if (!reached.empty()) join = *reached.begin();
}

}  // namespace cubin::emulator
