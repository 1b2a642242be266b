#include "emulator/idioms.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "emulator/state_hash.hpp"

namespace cubin::emulator {
namespace {

class IdiomFinder {
 public:
  explicit IdiomFinder(Program& program)
      : program_(program), steps_(program.steps), is_used_(program.register_count), writers_(program.register_count) {
    for (const Step& step : steps_) {
      for (const RegisterIndex reg : step.results) writers_[reg].push_back(&step);
    }
    find_used_registers();
  }

  void run() {
    std::set<Place> conditional_atomics;  // Those after the current step.
    bool polls_past_cache = false;
    for (std::size_t index = steps_.size(); index-- > 0;) {
      const Step& step = steps_[index];
      Access& access = steps_[index].access;
      if (step.opcode == Opcode::atomic || step.opcode == Opcode::mbarrier) access.purpose = purpose_of_atomic(step);
      if (is_conditional(access.operation)) conditional_atomics.insert(place_of(step));
      if (step.opcode != Opcode::load) continue;
      if (!conditional_atomics.empty() && conditional_atomics.contains(place_of(step))) {
        access.purpose = Purpose::guess;
      } else if ((access.is_volatile || access.bypasses_cache) && decides_to_wait(index)) {
        access.purpose = Purpose::poll;
        polls_past_cache |= access.bypasses_cache;
      }
    }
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
  using Place = std::uint64_t;  ///< Equal for addresses that are computed in the same way.

  /// A register is used if a step with an effect depends on it. Temporaries always count, as all statements share them.
  void find_used_registers() {
    std::vector<RegisterIndex> found;
    const auto use = [&](RegisterIndex reg) {
      if (!is_used_[reg]) found.push_back(reg);
      is_used_[reg] = true;
    };
    for (RegisterIndex reg = 0; reg < kFirstConstant; ++reg) use(reg);
    for (const Step& step : steps_) {
      use(step.guard);
      use(step.address.base);
      if (!step.is_pure()) std::for_each(step.sources.begin(), step.sources.end(), use);
    }
    while (!found.empty()) {
      const RegisterIndex reg = found.back();
      found.pop_back();
      for (const Step* const writer : writers_[reg]) std::for_each(writer->sources.begin(), writer->sources.end(), use);
    }
  }

  /// These do nothing to a value that is good enough already, so code may look first.
  static bool is_conditional(AtomicOperation operation) {
    using enum AtomicOperation;
    return operation == cas || operation == min || operation == max || operation == bit_and || operation == bit_or;
  }

  [[nodiscard]] std::optional<std::uint32_t> constant_in(RegisterIndex reg) const {
    if (reg - kFirstConstant >= program_.constants.size()) return std::nullopt;
    return program_.constants[reg - kFirstConstant];
  }

  [[nodiscard]] Place place_of(const Step& step) const {
    constexpr int kDepth = 6;
    return number_of(step.address.base, kDepth) + static_cast<std::uint32_t>(step.address.offset);
  }

  /// A constant's value, or else a hash of how the register is computed. Copies, such as cvta, do not count.
  [[nodiscard]] std::uint64_t number_of(RegisterIndex reg, int depth) const {
    if (const std::optional<std::uint32_t> constant = constant_in(reg)) return *constant;
    const Step* const writer = writers_[reg].size() == 1 && depth != 0 ? writers_[reg].front() : nullptr;
    if (writer != nullptr && writer->opcode == Opcode::copy) return number_of(writer->operands[1], depth - 1);
    StateHash hash;
    if (writer == nullptr || writer->opcode != Opcode::compute) {
      hash.add(reg);
      return hash.value();
    }
    hash.add(std::hash<Handler>()(writer->run));
    for (const RegisterIndex operand : std::span(writer->operands).subspan(1)) hash.add(number_of(operand, depth - 1));
    return hash.value();
  }

  [[nodiscard]] Purpose purpose_of_atomic(const Step& step) const {
    const auto is_used = [this](RegisterIndex reg) { return reg >= kFirstConstant && is_used_[reg]; };
    if (std::none_of(step.results.begin(), step.results.end(), is_used)) return Purpose::reduction;
    const AtomicOperation operation = step.access.operation;
    const bool counts = operation == AtomicOperation::inc || operation == AtomicOperation::dec ||
                        (operation == AtomicOperation::add && constant_in(step.operands[1]) != 0U);
    return counts ? Purpose::ticket : Purpose::poll;
  }

  /// Whether the value that a load reads soon decides whether a loop goes on, or the thread.
  [[nodiscard]] bool decides_to_wait(std::size_t load) const {
    constexpr std::size_t kSoon = 256;
    std::set<RegisterIndex> derived(steps_[load].results.begin(), steps_[load].results.end());
    const auto is_derived = [&](RegisterIndex reg) { return derived.contains(reg); };
    for (std::size_t index = load + 1; index < std::min(load + kSoon, steps_.size()); ++index) {
      const Step& step = steps_[index];
      if (is_derived(step.guard) && (step.opcode == Opcode::leave || ends_loop_or_thread(index))) return true;
      if (step.opcode == Opcode::branch && is_backward(index) && step.targets[0] <= load &&
          leads_to_test(step, derived))
        return true;
      const bool derives = is_derived(step.guard) || std::any_of(step.sources.begin(), step.sources.end(), is_derived);
      for (const RegisterIndex reg : step.results) {
        if (derives) derived.insert(reg);
        if (!derives && reg < kFirstConstant) derived.erase(reg);  // The next statement reuses the temporaries.
      }
    }
    return false;
  }

  /// For a loop that tests at its start what it has read at its end.
  [[nodiscard]] bool leads_to_test(const Step& jump, std::set<RegisterIndex> derived) const {
    for (std::size_t index = jump.targets[0]; &steps_[index] != &jump; ++index) {
      const Step& step = steps_[index];
      if (derived.contains(step.guard) && ends_loop_or_thread(index)) return true;
      if (std::any_of(step.sources.begin(), step.sources.end(), [&](auto reg) { return derived.contains(reg); }))
        derived.insert(step.results.begin(), step.results.end());
    }
    return false;
  }

  [[nodiscard]] bool is_backward(std::size_t index) const {
    const std::vector<std::uint32_t>& targets = steps_[index].targets;
    return !targets.empty() && targets[0] <= index;
  }

  /// A branch that repeats a loop, jumps out of one or over one, or goes to the end.
  [[nodiscard]] bool ends_loop_or_thread(std::size_t index) const {
    if (steps_[index].opcode != Opcode::branch) return false;
    const std::size_t target = steps_[index].targets[0];
    for (std::size_t between = index; between < std::max(target, index + 1); ++between) {
      if (is_backward(between)) return true;
    }
    return steps_[target].opcode == Opcode::leave;
  }

  Program& program_;
  std::vector<Step>& steps_;
  std::vector<bool> is_used_;  // By register, as is the next.
  std::vector<std::vector<const Step*>> writers_;
};

}  // namespace

void find_purposes(Program& program) { IdiomFinder(program).run(); }

}  // namespace cubin::emulator
