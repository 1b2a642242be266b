// Where a program's values come from and go to, judged from its steps alone. PTX assigns nearly every register once, so
// following registers without regard to branches is good enough to recognise idioms.
#pragma once

#include <optional>
#include <set>

#include "emulator/program.hpp"

namespace cubin::emulator {

/// The steps from `first` to `last`, which branches back.
struct Loop {
  std::size_t first = 0;
  std::size_t last = 0;

  [[nodiscard]] bool contains(std::size_t step) const { return step >= first && step <= last; }
};

class DataFlow {
 public:
  explicit DataFlow(const Program& program);

  [[nodiscard]] std::optional<std::uint32_t> constant_in(RegisterIndex reg) const;

  /// Whether a step with an effect depends on the register.
  [[nodiscard]] bool is_used(RegisterIndex reg) const { return reg >= kFirstConstant && is_used_[reg]; }

  /// A number that is equal for addresses that are computed in the same way.
  [[nodiscard]] std::uint64_t place_of(const Step& access) const;

  /// Whether the address is computed from that of a local variable.
  [[nodiscard]] bool is_on_stack(const Step& access) const;

  [[nodiscard]] std::optional<Loop> innermost_loop(std::size_t step) const;
  [[nodiscard]] bool has_same_address_throughout(const Step& access, const Loop& loop) const;

  /// Calls `visit(index, derived)` for the steps that soon follow `step`, around its loop too, until that returns true.
  /// `derived` are the registers that depend on the step's results by then.
  template <typename Visit>
  [[nodiscard]] bool follow_results(std::size_t step, const Visit& visit) const {
    constexpr int kSoon = 256;
    const std::optional<Loop> loop = innermost_loop(step);
    std::set<RegisterIndex> derived(steps_[step].results.begin(), steps_[step].results.end());
    std::size_t index = step;
    for (int count = 0; count < kSoon; ++count) {
      index = loop && index == loop->last ? loop->first : index + 1;
      if (index == step || index == steps_.size()) break;
      if (visit(index, derived)) return true;
      derive(steps_[index], derived);
    }
    return false;
  }

 private:
  static void derive(const Step& step, std::set<RegisterIndex>& derived);
  void find_used_registers();

  /// The one step that gives `reader` the register's value, or null if there may be several.
  [[nodiscard]] const Step* writer_of(RegisterIndex reg, const Step& reader) const;
  [[nodiscard]] std::uint64_t number_of(RegisterIndex reg, const Step& reader, int depth) const;
  [[nodiscard]] bool is_on_stack(RegisterIndex reg, const Step& reader, int depth) const;
  [[nodiscard]] bool is_invariant(RegisterIndex reg, const Step& reader, const Loop& loop, int depth) const;

  const Program& program_;
  const std::vector<Step>& steps_;
  std::vector<std::vector<const Step*>> writers_;  // By register, as is the next. In the order of the steps.
  std::vector<bool> is_used_;
  std::vector<Loop> loops_;
};

}  // namespace cubin::emulator
