#include "emulator/unset/tracker.hpp"

#include <utility>

#include "emulator/access.hpp"
#include "support/format.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

std::array<RegisterIndex, 2> address_registers(const Step& step) {
  return {step.address.base, step.address.base + (step.address.is_wide ? 1 : 0)};
}

/// A generic store to the thread's own stack has no effect, and a callee's steps speak for themselves.
bool has_effect_in(Warp& warp, const Step& step, Mask lanes) {
  if (lanes == 0 || !step.has_effect || step.opcode == Opcode::call) return false;
  return step.opcode != Opcode::store ||
         step.access.space_at(addresses_of(warp, step)[first_lane(lanes)]) != Space::local;
}

}  // namespace

void UnsetTracker::run_with_unset(Warp& warp, const Step& step, Mask running, Mask lanes) {
  leave_branches(warp, running);
  refuse_unset_effects(warp, step, running, lanes);
  const Mask unsure = running & registers_.lanes(step.guard);
  if (step.opcode == Opcode::branch || step.opcode == Opcode::leave) {
    enter_branch(warp, step, (unsure | (lanes & registers_.lanes(step.sources))) & ~undecided_);
    if (lanes != 0) step.run(warp, step, lanes);
    return;
  }
  const PerLane<UnsetSource> guards = sources_in(warp, {&step.guard, 1}, unsure);
  if (lanes != 0 && step.converges) step.run(warp, step, lanes);
  if (lanes != 0 && !step.converges) perform(warp, step, step.run, lanes);
  mark_unset(step.results, unsure, guards);
}

void UnsetTracker::refuse_unset_effects(Warp& warp, const Step& step, Mask running, Mask lanes) {
  const auto refuse_in = [&](Mask among, std::span<const RegisterIndex> registers, std::string_view did) {
    const Mask unset = among & registers_.lanes(registers);
    if (has_effect_in(warp, step, unset))
      report(warp, first_lane(unset), did, source_in(warp, registers, first_lane(unset)));
  };
  if (const Mask unsure = lanes & undecided_; has_effect_in(warp, step, unsure))
    report(warp, first_lane(unsure), "got here by a branch on", branches_[first_lane(unsure)].source);
  refuse_in(running, {&step.guard, 1}, "decided whether to do this by");
  refuse_in(lanes, address_registers(step), "computed an address from");
  if (step.opcode != Opcode::store && step.opcode != Opcode::atomic) refuse_in(lanes, step.sources, "used");
}

void UnsetTracker::perform(Warp& warp, const Step& step, Handler handler, Mask lanes) {
  const Mask unset = lanes & registers_.lanes(step.sources);
  if (step.opcode == Opcode::load && (lanes & unset_addresses(step)) != 0) {
    load_from_unset_address(warp, step, handler, lanes);
  } else if (unset == 0) {
    registers_.mark_written(step.results, lanes);
    handler(warp, step, lanes);
  } else if (step.opcode == Opcode::copy) {
    registers_.copy(step.results[0], step.sources[0], lanes);
    handler(warp, step, lanes);
  } else if (step.is_pure()) {
    const PerLane<UnsetSource> sources = sources_in(warp, step.sources, unset);
    const std::span<const VectorRegister> bits = trials_.run(warp, step, handler, lanes, registers_);
    const Mask reached = step.opcode == Opcode::texture ? unset : lanes;
    registers_.mark_written(step.results, lanes);
    for (std::size_t index = 0; index < bits.size(); ++index)
      registers_.assign(step.results[index], reached, bits[index], sources);
  } else {
    handler(warp, step, lanes);  // Stores and atomics move their own unset bits.
  }

  if (const Mask absent = std::exchange(absent_.first, 0); absent != 0) {
    const std::uint32_t site = warp.block().unset_site(UnsetSite::Kind::shuffle, warp.current_step());
    for_each_lane(absent, [&](unsigned lane) {
      registers_.assign(step.results[0], lane, ~0U, {site, absent_.second[lane]});
    });
  }
  for_each_lane(lanes & undecided_, [&](unsigned lane) {
    for (const RegisterIndex reg : step.results) registers_.assign(reg, lane, ~0U, branches_[lane].source);
  });
}

/// This is no fault if the address is within bounds, since the value may be dropped.
void UnsetTracker::load_from_unset_address(Warp& warp, const Step& step, Handler handler, Mask lanes) {
  const Mask unset = lanes & unset_addresses(step);
  const PerLane<UnsetSource> sources = sources_in(warp, address_registers(step), unset);
  if (const Mask strays = unset & stray_lanes(warp, step.access, addresses_of(warp, step), lanes); strays != 0)
    report(warp, first_lane(strays), "computed an invalid address from", sources[first_lane(strays)]);
  registers_.mark_written(step.results, lanes);
  handler(warp, step, lanes);
  if (!step.converges) mark_unset(step.results, unset, sources);  // ldmatrix ignores some lanes' addresses.
}

void UnsetTracker::enter_branch(Warp& warp, const Step& step, Mask lanes) {
  if (lanes == 0) return;
  const std::uint32_t index = warp.current_step();
  const BranchSides& sides = sides_.try_emplace(index, warp.block().program(), index).first->second;
  std::vector<RegisterIndex> deciding = step.sources;
  deciding.push_back(step.guard);
  const PerLane<UnsetSource> sources = sources_in(warp, deciding, lanes);
  // A loop that changes one byte by compare-and-swap also compares the word's other bytes, but only with themselves.
  if (sides.retries_swap) return;
  if (sides.has_effects) report(warp, first_lane(lanes), "branched on", sources[first_lane(lanes)]);
  mark_unset(sides.results, lanes, sources);
  undecided_ |= lanes;
  for_each_lane(lanes, [&](unsigned lane) {
    branches_[lane] = {sides.join, warp.stacks.calls(lane).size(), sources[lane]};
  });
}

void UnsetTracker::leave_branches(Warp& warp, Mask running) {
  for_each_lane(running & undecided_, [&](unsigned lane) {
    const Branch& branch = branches_[lane];
    const std::size_t depth = warp.stacks.calls(lane).size();
    if (depth < branch.call_depth || (depth == branch.call_depth && warp.current_step() == branch.join))
      undecided_ &= ~bit_of(lane);
  });
}

void UnsetTracker::unpack(const Step& step, Mask lanes, const Payload& payload,
                          const std::function<void(VectorRegister*, const std::uint8_t*)>& unpack_values) {
  for (const RegisterIndex reg : step.results) registers_.bits(reg);
  unpack_values(registers_.plane(), payload.unset.data());
  for (const RegisterIndex reg : step.results) registers_.assign(reg, lanes, registers_.plane()[reg], payload.sources);
}

void UnsetTracker::pack(Warp& warp, const Step& step, Mask lanes, Payload& payload,
                        const std::function<void(const VectorRegister*, std::uint8_t*)>& pack_values) {
  const std::size_t size = step.access.size;
  for (const RegisterIndex reg : step.operands) registers_.bits(reg);
  pack_values(registers_.plane(), payload.unset.data());
  payload.sources = sources_in(warp, step.sources, step.converges ? kAllLanes : lanes);
  for_each_lane(lanes, [&](unsigned lane) {
    std::uint8_t* const unset = &payload.unset[lane * size];
    if ((undecided_ & bit_of(lane)) != 0) {
      std::fill_n(unset, size, 0xff);
      payload.sources[lane] = branches_[lane].source;
    }
    if (std::any_of(unset, unset + size, std::identity())) payload.unset_lanes |= bit_of(lane);
  });
}

UnsetSource UnsetTracker::source_in(Warp& warp, std::span<const RegisterIndex> registers, unsigned lane) {
  for (const RegisterIndex reg : registers) {
    if ((registers_.lanes(reg) & bit_of(lane)) == 0) continue;
    if (const UnsetSource source = registers_.source(reg, lane)) return source;
    return {warp.block().unset_site(UnsetSite::Kind::own_register, warp.current_step()), 0};
  }
  return {};
}

PerLane<UnsetSource> UnsetTracker::sources_in(Warp& warp, std::span<const RegisterIndex> registers, Mask lanes) {
  PerLane<UnsetSource> sources;
  lanes &= registers_.lanes(registers);
  sources.fill(lanes != 0 ? source_in(warp, registers, first_lane(lanes)) : UnsetSource());
  for (const RegisterIndex reg : registers) lanes &= ~registers_.copy_sources(reg, lanes, sources);
  for_each_lane(lanes, [&](unsigned lane) { sources[lane] = source_in(warp, registers, lane); });
  return sources;
}

void UnsetTracker::mark_unset(std::span<const RegisterIndex> registers, Mask lanes,
                              const PerLane<UnsetSource>& sources) {
  for (const RegisterIndex reg : registers) registers_.assign(reg, lanes, predicate_of(kAllLanes), sources);
}

void UnsetTracker::report(Warp& warp, unsigned lane, std::string_view did, const UnsetSource& source) {
  throw Violation(Violation::Rule::unset,
                  formatted("{}\n{}", warp.describe(lane, formatted("{} a value that was never written", did)),
                            warp.block().launch().module.memory().unset_sites.describe(source)));
}

}  // namespace cubin::emulator
