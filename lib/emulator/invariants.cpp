#include "emulator/invariants.hpp"

#include <algorithm>

#include "emulator/instructions/instructions.hpp"
#include "emulator/liveness.hpp"

namespace cubin::emulator {
namespace {

bool is_temporary(RegisterIndex reg) { return reg >= kFirstTemporary && reg < kFirstConstant; }

/// Moves whole statements, since their steps pass values to each other in temporaries.
class Hoister {
 public:
  Hoister(Program& program, const std::vector<bool>& is_live_at_entry)
      : program_(program),
        kernel_(program.kernel_function()),
        is_live_at_entry_(is_live_at_entry),
        writes_(program.register_count),
        is_invariant_(program.register_count) {
    for (const Step& step : std::span(program.steps).subspan(kernel_.entry)) {
      for (const RegisterIndex reg : step.results) ++writes_[reg];
    }
    is_invariant_[kFramePointer] = true;
  }

  void run() {
    const std::vector<bool> is_leader = find_leaders(program_);
    std::vector<Step>& steps = program_.steps;
    const bool entry_is_target = std::any_of(steps.begin() + kernel_.entry, steps.end(), [this](const Step& step) {
      return std::find(step.targets.begin(), step.targets.end(), kernel_.entry) != step.targets.end();
    });
    std::vector<std::uint32_t> moved_to(steps.size());
    std::uint32_t kept = kernel_.entry;
    for (std::size_t first = kernel_.entry, end = first; first < steps.size(); first = end) {
      while (end < steps.size() && steps[end].origin == steps[first].origin) ++end;
      const std::span statement = std::span(steps).subspan(first, end - first);
      moved_to[first] = kept;
      // A path may wait where a branch has sent it, and messages then name that statement. So it runs in both places.
      const bool may_hold_path = first == kernel_.entry ? entry_is_target : is_leader[first - kernel_.entry];
      if (hoist(statement) && !may_hold_path) continue;
      if (kept != first) std::move(statement.begin(), statement.end(), &steps[kept]);
      kept += static_cast<std::uint32_t>(statement.size());
    }
    steps.resize(kept);
    for (Step& step : std::span(steps).subspan(kernel_.entry)) {
      for (std::uint32_t& target : step.targets) target = moved_to[target];
    }
  }

 private:
  /// False if the statement is not invariant.
  bool hoist(std::span<const Step> statement) {
    std::vector<RegisterIndex> results;
    const auto is_known = [&](RegisterIndex reg) {
      return is_invariant_[reg] || std::find(results.begin(), results.end(), reg) != results.end();
    };
    for (const Step& step : statement) {
      if (!depends_only_on_sources(step) || !std::all_of(step.sources.begin(), step.sources.end(), is_known))
        return false;
      results.insert(results.end(), step.results.begin(), step.results.end());
    }
    std::erase_if(results, is_temporary);
    for (const RegisterIndex reg : results) {
      const bool has_other_writers = std::count(results.begin(), results.end(), reg) != writes_[reg];
      if (reg < kFirstConstant || has_other_writers || is_live_at_entry_[reg]) return false;
    }
    for (const RegisterIndex reg : results) is_invariant_[reg] = true;
    program_.invariant_steps.insert(program_.invariant_steps.end(), statement.begin(), statement.end());
    return true;
  }

  /// Such a step cannot fault either.
  [[nodiscard]] bool depends_only_on_sources(const Step& step) const {
    if (step.guard != kNoGuard || step.watched != nullptr) return false;
    if (step.opcode == Opcode::special) return is_same_in_all_blocks(step);
    return step.opcode == Opcode::compute || step.opcode == Opcode::copy || loads_parameter(step);
  }

  [[nodiscard]] bool loads_parameter(const Step& step) const {
    if (step.opcode != Opcode::load || step.converges || step.access.space != Space::generic) return false;
    const std::size_t base = step.address.base - kFirstConstant;
    if (base >= program_.constants.size() || program_.constants[base] != 0 || kernel_.parameters.empty()) return false;
    const std::uint64_t offset = step.address.offset - kParameterBase;
    const std::uint32_t end = kernel_.parameters.back().offset + kernel_.parameters.back().size;
    return offset < end && offset + step.access.size <= end && offset % step.access.size == 0;
  }

  Program& program_;
  const Function& kernel_;
  const std::vector<bool>& is_live_at_entry_;
  std::vector<int> writes_;  // By register, as is the next.
  std::vector<bool> is_invariant_;
};

}  // namespace

void hoist_invariants(Program& program) {
  const std::vector<bool> is_live = find_live_at_entry(program);
  const Function& kernel = program.kernel_function();
  for (RegisterIndex reg = kernel.first_register; reg < kernel.first_register + kernel.register_count; ++reg) {
    if (is_live[reg]) program.unassigned.push_back(reg);
  }
  program.keeps_state_in_registers = is_live[kCarryFlag] || program.functions.size() > 1;
  Hoister(program, is_live).run();
}

}  // namespace cubin::emulator
