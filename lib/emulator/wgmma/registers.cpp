#include "emulator/wgmma/registers.hpp"

#include <utility>

#include "emulator/block.hpp"
#include "support/error.hpp"
#include "support/format.hpp"

namespace cubin::emulator {
namespace {

bool is_move(const Program& program, const Step& step) {
  return step.opcode == Opcode::copy || program.origins[step.origin].instruction.starts_with("mov.");
}

/// Triton adds up partial sums of 8-bit floats with no wait. Code built with -G keeps its accumulators on the stack,
/// and passes them by reference to functions that are not inlined.
bool may_rely_on_serializing(const Program& program, const Step& step) {
  const std::string_view instruction = program.origins[step.origin].instruction;
  if (step.opcode != Opcode::store) return instruction.starts_with("add.") && instruction.ends_with(".f32");
  const bool is_in_callee = step.function != program.kernel_function().entry;
  return !step.has_effect || (is_in_callee && step.access.space == Space::generic);
}

void run_watched(Warp& warp, const Step& step, Mask lanes) {
  warp.block().warpgroup_of(warp).registers_of(warp).note_step(warp, step, lanes);
  step.watched(warp, step, lanes);
}

}  // namespace

void watch_wgmma_registers(Program& program) {
  std::vector<bool> is_watched(program.register_count);
  const auto watches_any = [&](const std::vector<RegisterIndex>& registers) {
    return std::any_of(registers.begin(), registers.end(), [&](RegisterIndex reg) { return is_watched[reg]; });
  };
  const auto watch = [&](const std::vector<RegisterIndex>& registers) {
    bool is_new = false;
    for (const RegisterIndex reg : registers) {
      is_new |= !is_watched[reg];
      is_watched[reg] = true;
    }
    return is_new;
  };
  for (const Step& step : program.steps) program.has_wgmma |= step.opcode == Opcode::wgmma;
  if (!program.has_wgmma) return;

  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Step& step : program.steps) {
      if (step.opcode == Opcode::wgmma || (watches_any(step.sources) && is_move(program, step)))
        has_grown |= watch(step.results);
    }
  }
  for (const Step& step : program.steps) {
    if (step.opcode == Opcode::wgmma) watch(step.sources);
  }
  // What computes the values that are moved in needs a wgmma.fence after it.
  std::vector<RegisterIndex> moved_in;
  for (const Step& step : program.steps) {
    if (watches_any(step.results) && is_move(program, step))
      moved_in.insert(moved_in.end(), step.sources.begin(), step.sources.end());
  }
  watch(moved_in);
  for (Step& step : program.steps) {
    if (step.opcode == Opcode::wgmma) continue;
    if (watches_any(step.results) || watches_any(step.sources) || is_watched[step.address.base])
      step.watched = std::exchange(step.run, run_watched);
  }
}

void RegistersInFlight::reset(RegisterIndex count) {
  *this = {};
  registers_.resize(count);
}

void RegistersInFlight::note_wgmma(Warp& warp, std::uint32_t number, std::span<const RegisterIndex> sums,
                                   std::span<const RegisterIndex> a) {
  check_operands(warp);
  check_fence(warp, sums);
  check_fence(warp, a);
  issued_ = number;
  const Mark mark{number, warp.current_step()};
  for (const RegisterIndex reg : a) {
    check_read(warp, reg, kAllLanes);
    std::erase_if(operands_, [reg](const Operand& operand) { return operand.reg == reg; });
    operands_.push_back({reg, mark, *warp.registers(reg)});
  }
  for (const RegisterIndex reg : sums) registers_[reg] = {mark, mark.step, 0};
}

void RegistersInFlight::note_wait(Warp& warp, std::uint32_t number) {
  check_operands(warp);
  has_fenced_since_wait_ = false;
  issued_before_wait_ = issued_;
  complete(number);
  for (Operand& operand : operands_) operand.has_outlasted_wait = true;
}

void RegistersInFlight::complete(std::uint32_t number) {
  completed_ = std::max(completed_, number);
  std::erase_if(operands_, [this](const Operand& operand) { return operand.reader.number <= completed_; });
}

/// Adds the wait that ptxas would, unless a commit or a wait shows that the code meant to wait by itself.
void RegistersInFlight::serialize(Warp& warp, RegisterIndex reg, Mask lanes) {
  const Mark& mark = registers_[reg].mark;
  if (mark.number <= std::max(committed_, issued_before_wait_)) return;
  complete(mark.number);
  if (!warned_.insert(WgmmaLapse::serialized).second) return;
  warp.block().notify(&Observer::on_wgmma_lapse, WgmmaLapse::serialized,
                      describe(warp, first_lane(lanes), warp.current_step(), "used an accumulator", mark) +
                          "\ntoday's ptxas adds a wait there");
}

void RegistersInFlight::note_step(Warp& warp, const Step& step, Mask lanes) {
  const bool moves = is_move(warp.block().program(), step);
  Register result{{}, warp.current_step(), moves ? 1 : fences_ + 1};
  check_read(warp, step.address.base, lanes);
  for (const RegisterIndex reg : step.sources) {
    Register& source = registers_[reg];
    if (!moves) {
      if (is_in_flight(reg) && may_rely_on_serializing(warp.block().program(), step)) serialize(warp, reg, lanes);
      check_read(warp, reg, lanes);
      source.fences_needed = fences_ + 1;
      continue;
    }
    source.mark.has_moved = true;
    if (source.mark.number > result.mark.number) result.mark = source.mark;
    result.fences_needed = std::max(result.fences_needed, source.fences_needed);
  }
  for (const RegisterIndex reg : step.results) {
    if (const Mark& old = registers_[reg].mark; is_in_flight(reg) && !old.has_moved)
      throw Error(ErrorKind::fault,
                  describe(warp, first_lane(lanes), warp.current_step(), "overwrote an accumulator", old));
    registers_[reg] = result;
  }
}

void RegistersInFlight::check_read(Warp& warp, RegisterIndex reg, Mask lanes) const {
  if (!is_in_flight(reg)) return;
  throw Error(ErrorKind::fault,
              describe(warp, first_lane(lanes), warp.current_step(), "used an accumulator", registers_[reg].mark));
}

void RegistersInFlight::check_operands(Warp& warp) {
  for (const auto& [reg, reader, value, has_outlasted_wait] : operands_) {
    const auto lane = static_cast<unsigned>(
        std::mismatch(value.begin(), value.end(), warp.registers(reg)->begin()).first - value.begin());
    if (lane == kWarpSize || (has_outlasted_wait && !warned_.insert(WgmmaLapse::a_refilled).second)) continue;
    const std::string message = describe(warp, lane, registers_[reg].last_writer, "overwrote a register of A", reader);
    if (!has_outlasted_wait) throw Error(ErrorKind::fault, message);
    warp.block().notify(&Observer::on_wgmma_lapse, WgmmaLapse::a_refilled, message);
  }
}

/// Compilers sink the code that prepares registers past the fence, so any fence since the last wait will do.
void RegistersInFlight::check_fence(Warp& warp, std::span<const RegisterIndex> registers) {
  const auto lacks_fence = [this](RegisterIndex reg) { return registers_[reg].fences_needed > fences_; };
  if (has_fenced_since_wait_ || std::none_of(registers.begin(), registers.end(), lacks_fence) ||
      !warned_.insert(WgmmaLapse::no_fence).second)
    return;
  warp.block().notify(
      &Observer::on_wgmma_lapse, WgmmaLapse::no_fence,
      formatted("{}\nPTX requires that fence, and one before a warp's first wgmma, though today's ptxas adds them",
                warp.describe(0, "began a wgmma with no wgmma.fence since it last used the registers")));
}

std::string RegistersInFlight::describe(Warp& warp, unsigned lane, std::uint32_t step, std::string_view did,
                                        const Mark& wgmma) const {
  const BlockInfo& block = warp.block().info();
  return formatted("{} {}\nat {}\nwith no wait for the wgmma that it began\nat {}\n{}",
                   block.thread_name(warp.first_thread() + lane), did, block.location_of(step),
                   block.location_of(wgmma.step),
                   wgmma.number > committed_
                       ? "that wgmma is in no group yet: it needs wgmma.commit_group, and then wgmma.wait_group"
                       : "a wgmma uses its registers until wgmma.wait_group completes its group");
}

}  // namespace cubin::emulator
