#include "emulator/unset/branches.hpp"

#include <set>

namespace cubin::emulator {
namespace {

std::vector<std::uint32_t> successors_of(const Step& step, std::uint32_t index) {
  std::vector<std::uint32_t> successors = step.targets;
  if (step.opcode == Opcode::leave) successors.push_back(BranchSides::kEndOfFunction);
  if (step.falls_through()) successors.push_back(index + 1);
  return successors;
}

/// Code that is not optimised calls atomicCAS.
bool calls_swap(const Program& program, const Step& step) {
  const std::size_t constant =
      step.opcode == Opcode::call ? step.operands[0] - kFirstConstant : program.constants.size();
  return constant < program.constants.size() &&
         program.functions.at(program.constants[constant]).name.find("atomicCAS") != std::string_view::npos;
}

}  // namespace

// Only loops branch backwards (statement_order.hpp). So if the lowest of the steps that were reached is always followed
// first, the sides have joined when one step is left.
BranchSides::BranchSides(const Program& program, std::uint32_t branch) {
  std::set<std::uint32_t> visited;
  std::set<std::uint32_t> reached;
  bool is_loop = false;
  bool only_swaps = true;
  const auto follow = [&](std::uint32_t index) {
    visited.insert(index);
    for (const std::uint32_t next : successors_of(program.steps[index], index)) {
      is_loop |= next == branch;
      if (!visited.contains(next)) reached.insert(next);
    }
  };
  for (follow(branch); reached.size() > 1;) {
    const std::uint32_t index = reached.extract(reached.begin()).value();
    const Step& step = program.steps[index];
    results.insert(results.end(), step.results.begin(), step.results.end());
    has_effects |= step.has_effect;
    only_swaps &= !step.has_effect || step.access.operation == AtomicOperation::cas || calls_swap(program, step);
    follow(index);
  }
  retries_swap = is_loop && has_effects && only_swaps;
  if (!reached.empty()) join = *reached.begin();
}

}  // namespace cubin::emulator
