// Follows values that were never written, so that none decides a result unnoticed.
//
// Every bit of every register and of memory is set or unset. Fresh shared, local and heap memory, a buffer with no
// init, a register before its first write and a shuffle from an absent lane are unset. Moving or computing with such a
// value is no fault, since right kernels copy padding, and compute in lanes whose results they drop. The results are
// just unset too, bit by bit (trials.hpp). Whether any of them reaches a buffer that the spec checks is seen after the
// last launch.
//
// What cannot be followed is a finding at once: an unset value that decides whether or where a thread stores. A branch
// on an unset value whose sides only compute, as in the slow path of sinf, makes all that either side may compute unset
// (branches.hpp).
#pragma once

#include <functional>
#include <map>

#include "emulator/payload.hpp"
#include "emulator/unset/branches.hpp"
#include "emulator/unset/trials.hpp"

namespace cubin::emulator {

/// Runs one warp's steps, and keeps track of its unset bits.
class UnsetTracker {
 public:
  explicit UnsetTracker(RegisterIndex register_count) : registers_(register_count) {}

  /// Goes back to the start of the kernel. See Program::unassigned.
  void reset(std::span<const RegisterIndex> unassigned) {
    registers_.reset(unassigned);
    undecided_ = 0;
  }

  /// `running` are the lanes that are at the step, and `lanes` those of them that its guard lets through.
  [[gnu::always_inline]] void run(Warp& warp, const Step& step, Mask running, Mask lanes) {
    if (registers_.has_had_unset()) [[unlikely]] {
      const Mask unusual =
          undecided_ | registers_.lanes(step.guard) | unset_addresses(step) | registers_.lanes(step.sources);
      if ((unusual & running) != 0) [[unlikely]]
        return run_with_unset(warp, step, running, lanes);
      registers_.mark_written(step.results, lanes);
    }
    if (lanes != 0) [[likely]]
      step.run(warp, step, lanes);
  }

  /// Runs the inner handler of a step at which the lanes have converged.
  void run_converged(Warp& warp, const Step& step, Mask lanes) {
    if (registers_.has_had_unset() || step.opcode == Opcode::collective) return perform(warp, step, step.inner, lanes);
    step.inner(warp, step, lanes);
  }

  // For handlers, whose results count as set unless they say otherwise.

  [[nodiscard]] UnsetRegisters& registers() { return registers_; }

  /// Where a lane's unset bits in one of these registers come from.
  UnsetSource source_in(Warp& warp, std::span<const RegisterIndex> registers, unsigned lane);

  /// Gives the step's results the payload's unset bits, by the function that gave them its values.
  void unpack(const Step& step, Mask lanes, const Payload& payload,
              const std::function<void(VectorRegister*, const std::uint8_t*)>& unpack_values);

  /// Whether pack() has anything to do.
  [[nodiscard]] bool stores_unset(const Step& step, Mask lanes = kAllLanes) const {
    return registers_.has_had_unset() && ((undecided_ | registers_.lanes(step.sources)) & lanes) != 0;
  }

  /// Gives the payload the unset bits of the step's sources, by the function that gave it their values.
  void pack(Warp& warp, const Step& step, Mask lanes, Payload& payload,
            const std::function<void(const VectorRegister*, std::uint8_t*)>& pack_values);

  /// In these lanes, the shuffle's first result comes from a lane that takes no part. `sources` names that lane.
  void note_absent_lanes(Mask lanes, const VectorRegister& sources) { absent_ = {lanes, sources}; }

  /// Throws the finding that the lane `did` something with an unset value.
  [[noreturn]] static void report(Warp& warp, unsigned lane, std::string_view did, const UnsetSource& source);

 private:
  /// The branch on an unset value that a lane is within.
  struct Branch {
    std::uint32_t join;
    std::size_t call_depth;
    UnsetSource source;
  };

  [[nodiscard]] Mask unset_addresses(const Step& step) const {
    return registers_.lanes(step.address.base) | registers_.lanes(step.address.base + (step.address.is_wide ? 1 : 0));
  }

  void run_with_unset(Warp& warp, const Step& step, Mask running, Mask lanes);
  void refuse_unset_effects(Warp& warp, const Step& step, Mask running, Mask lanes);
  void perform(Warp& warp, const Step& step, Handler handler, Mask lanes);
  void load_from_unset_address(Warp& warp, const Step& step, Handler handler, Mask lanes);
  void enter_branch(Warp& warp, const Step& step, Mask lanes);
  void leave_branches(Warp& warp, Mask running);

  /// source_in for each lane. Lanes that have none get that of another, since some steps move values between lanes.
  PerLane<UnsetSource> sources_in(Warp& warp, std::span<const RegisterIndex> registers, Mask lanes);
  void mark_unset(std::span<const RegisterIndex> registers, Mask lanes, const PerLane<UnsetSource>& sources);

  UnsetRegisters registers_;
  Trials trials_;
  std::pair<Mask, VectorRegister> absent_{};
  Mask undecided_ = 0;  // The lanes that are within a branch on an unset value.
  PerLane<Branch> branches_{};
  std::map<std::uint32_t, BranchSides> sides_;  // By the branch's step.
};

}  // namespace cubin::emulator
