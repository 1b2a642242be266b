#include "emulator/idioms.hpp"

#include <algorithm>
#include <utility>

#include "emulator/data_flow.hpp"

namespace cubin::emulator {
namespace {

using Registers = std::set<RegisterIndex>;

class IdiomFinder {
 public:
  explicit IdiomFinder(Program& program)
      : program_(program), steps_(program.steps), flow_(program), kernel_(program.kernel_function().entry) {}

  void run() {
    find_effects();
    find_possible_guesses();
    const bool polls_past_cache = find_purposes_of_reads();
    for (Step& step : steps_) {
      Access& access = step.access;
      if (polls_past_cache && step.opcode == Opcode::store && access.bypasses_cache) access.purpose = Purpose::poll;
      program_.uses_async_proxy |= step.opcode != Opcode::fence && access.proxy != Proxy::generic;
      program_.reads_signals |= step.opcode != Opcode::store && step.opcode != Opcode::mbarrier &&
                                step.opcode != Opcode::fence && access.is_signal() &&
                                access.purpose != Purpose::reduction;
    }
  }

 private:
  /// The function that a step calls. Null for a system call, and for a call through a pointer.
  [[nodiscard]] const Function* callee_of(const Step& call) const {
    const std::optional<std::uint32_t> address =
        call.operands.empty() ? std::nullopt : flow_.constant_in(call.operands[0]);
    const auto callee = program_.functions.find(address.value_or(0));
    return callee != program_.functions.end() ? &callee->second : nullptr;
  }

  /// Callees come before their callers, so one pass will do.
  void find_effects() {
    std::set<std::uint32_t> functions_with_effects;
    for (Step& step : steps_) {
      switch (step.opcode) {
        case Opcode::store:
          step.has_effect =
              step.access.space != Space::local && (step.access.space != Space::generic || !flow_.is_on_stack(step));
          break;
        case Opcode::atomic:
        case Opcode::async:
        case Opcode::mbarrier:
        case Opcode::barrier: step.has_effect = true; break;
        case Opcode::call:
          if (const Function* const callee = callee_of(step)) {
            // CUDA's mathematical functions store only to their callers' variables.
            step.has_effect = functions_with_effects.contains(callee->entry) &&
                              !callee->name.starts_with("__internal_") && !callee->name.starts_with("__nv_");
          } else {
            step.has_effect = !step.operands.empty();
          }
          break;
        default: break;
      }
      if (step.has_effect) functions_with_effects.insert(step.function);
    }
  }

  /// Marks the loads from which a conditional atomic can be reached with no barrier on the way.
  void find_possible_guesses() {
    std::vector<bool> leads_there(steps_.size() + 1);
    bool return_leads_there = false;  // From some call; which one is not told apart.
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (auto index = static_cast<std::uint32_t>(steps_.size()); index-- > 0;) {
        Step& step = steps_[index];
        const Function* const callee = step.opcode == Opcode::call ? callee_of(step) : nullptr;
        return_leads_there |= callee != nullptr && leads_there[index + 1];
        if (leads_there[index] || step.opcode == Opcode::barrier) continue;
        const bool leads = step.access.is_conditional() || (callee != nullptr && leads_there[callee->entry]) ||
                           (step.opcode == Opcode::leave && index < kernel_ && return_leads_there) ||
                           (step.falls_through() && leads_there[index + 1]) ||
                           std::any_of(step.targets.begin(), step.targets.end(),
                                       [&](std::uint32_t target) { return leads_there[target]; });
        if (!leads) continue;
        leads_there[index] = has_changed = true;
        step.access.may_guess = step.opcode == Opcode::load;
      }
    }
  }

  /// Returns whether any load polls with .cg.
  bool find_purposes_of_reads() {
    // The places of those that come after the current step.
    std::set<std::uint64_t> conditional_atomics;
    std::set<std::uint64_t> polls;
    bool polls_past_cache = false;
    for (std::size_t index = steps_.size(); index-- > 0;) {
      const Step& step = steps_[index];
      Access& access = steps_[index].access;
      if (step.opcode == Opcode::atomic || step.opcode == Opcode::mbarrier) access.purpose = purpose_of_atomic(index);
      if (access.is_conditional()) conditional_atomics.insert(flow_.place_of(step));
      if (step.opcode == Opcode::barrier) polls.clear();
      if (access.may_guess && conditional_atomics.contains(flow_.place_of(step))) {
        access.purpose = Purpose::guess;
      } else if (step.opcode == Opcode::load && (access.is_volatile || access.bypasses_cache)) {
        // The compiler may have peeled a polling loop's first read.
        if (!is_poll(index) && !polls.contains(flow_.place_of(step))) continue;
        access.purpose = Purpose::poll;
        polls.insert(flow_.place_of(step));
        polls_past_cache |= access.bypasses_cache;
      }
    }
    return polls_past_cache;
  }

  [[nodiscard]] Purpose purpose_of_atomic(std::size_t index) const {
    const Step& step = steps_[index];
    if (std::none_of(step.results.begin(), step.results.end(),
                     [this](RegisterIndex reg) { return flow_.is_used(reg); }))
      return Purpose::reduction;
    const AtomicOperation operation = step.access.operation;
    const bool counts = operation == AtomicOperation::inc || operation == AtomicOperation::dec ||
                        (operation == AtomicOperation::add && flow_.constant_in(step.operands[1]).value_or(0) != 0);
    return counts && !decides_own_loop(index) ? Purpose::ticket : Purpose::poll;
  }

  [[nodiscard]] bool is_poll(std::size_t load) const {
    const Step& step = steps_[load];
    if (const std::optional<Loop> loop = flow_.innermost_loop(load))
      return flow_.has_same_address_throughout(step, *loop) || decides_own_loop(load);
    return is_returned(load) || (step.access.is_volatile && step.access.space != Space::shared && is_stop_flag(load));
  }

  /// Whether what the step reads decides if it runs again.
  [[nodiscard]] bool decides_own_loop(std::size_t read) const {
    const std::optional<Loop> loop = flow_.innermost_loop(read);
    return loop && flow_.follow_results(read, [&](std::size_t index, const Registers& derived) {
      const Step& step = steps_[index];
      if (!derived.contains(step.guard)) return false;
      return step.opcode == Opcode::leave ||
             (step.opcode == Opcode::branch && (step.targets[0] == loop->first || !loop->contains(step.targets[0])));
    });
  }

  /// A function that only fetches a value may be called in a loop.
  [[nodiscard]] bool is_returned(std::size_t load) const {
    return load < kernel_ && flow_.follow_results(load, [&](std::size_t index, const Registers& derived) {
      const Step& step = steps_[index];
      return step.opcode == Opcode::store && steps_[index + 1].opcode == Opcode::leave && !step.sources.empty() &&
             step.function == steps_[load].function && derived.contains(step.sources[0]);
    });
  }

  /// Whether the value is only tested against constants, to decide if the thread ends.
  [[nodiscard]] bool is_stop_flag(std::size_t load) const {
    bool ends_thread = false;
    const auto is_first_use = [&](std::size_t index, const Registers& derived) {
      const Step& step = steps_[index];
      const auto used = std::count_if(step.sources.begin(), step.sources.end(),
                                      [&](RegisterIndex reg) { return derived.contains(reg); });
      if (derived.contains(step.guard)) {
        const bool branches = step.opcode == Opcode::branch;
        ends_thread =
            branches ? jumps_to_end(step.targets[0]) || jumps_to_end(index + 1) : step.opcode == Opcode::leave;
        return true;
      }
      return used != 0 && (!step.is_pure() || used != std::ssize(step.sources));
    };
    return flow_.follow_results(load, is_first_use) && ends_thread;
  }

  /// Whether the step is a return or an exit, or a chain of jumps to one, as in code that is not optimised.
  [[nodiscard]] bool jumps_to_end(std::size_t index) const {
    const Step& step = steps_[index];
    if (step.guard != kNoGuard) return false;
    const bool jumps_ahead = step.opcode == Opcode::branch && step.targets.size() == 1 && step.targets[0] > index;
    return jumps_ahead ? jumps_to_end(step.targets[0]) : step.opcode == Opcode::leave;
  }

  Program& program_;
  std::vector<Step>& steps_;
  DataFlow flow_;
  std::uint32_t kernel_;  // Its first step. The functions that it calls come before it.
};

}  // namespace

void find_idioms(Program& program) { IdiomFinder(program).run(); }

}  // namespace cubin::emulator
