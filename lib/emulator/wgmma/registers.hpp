// Finds code that touches a wgmma's registers while the wgmma is in flight.
//
// The emulator computes a wgmma as soon as it is issued, so its accumulators are right too early. They are marked with
// its number, and a step that reads or overwrites one faults until a wait has completed that number. Another wgmma may
// add to them.
//
// Compilers do not know that a wgmma is asynchronous, so they move its registers about before the wait: at the end of a
// loop, or to pack and unpack halves. ptxas makes no instructions of such moves. Here a move passes the mark on, and
// both of its registers may then be given other values. For the same reason, a register of A counts as overwritten only
// if its value has changed by the next wgmma or wait.
//
// ptxas "serializes" a wgmma whose accumulators are used too early: it adds a wait. Where compilers rely on that, the
// emulator adds the wait too, and only warns.
#pragma once

#include <set>
#include <span>

#include "emulator/observer.hpp"

namespace cubin::emulator {

/// Makes each step that could touch a register in flight check for that. Other steps stay as quick as they were.
void watch_wgmma_registers(Program& program);

/// One warp's.
class RegistersInFlight {
 public:
  void reset(RegisterIndex count);

  void note_fence() {
    ++fences_;
    has_fenced_since_wait_ = true;
  }
  void note_commit(std::uint32_t number) { committed_ = number; }

  /// Call before the wgmma with that number changes any register. `a` is empty if A is in shared memory.
  void note_wgmma(Warp& warp, std::uint32_t number, std::span<const RegisterIndex> sums,
                  std::span<const RegisterIndex> a);

  /// The wgmmas up to that number are complete. It is 0 if the wait found nothing to complete.
  void note_wait(Warp& warp, std::uint32_t number);

  /// Call before any other step that watch_wgmma_registers() has chosen.
  void note_step(Warp& warp, const Step& step, Mask lanes);

 private:
  /// A wgmma's result.
  struct Mark {
    std::uint32_t number = 0;  ///< 0 for any other value.
    std::uint32_t step = 0;
    bool has_moved = false;
  };
  struct Register {
    Mark mark;
    std::uint32_t last_writer = 0;    ///< A step.
    std::uint32_t fences_needed = 1;  ///< How many the warp must have run before a wgmma may use it.
  };
  /// A register of A, with the latest wgmma that reads it.
  struct Operand {
    RegisterIndex reg;
    Mark reader;
    VectorRegister value;
    bool has_outlasted_wait = false;
  };

  [[nodiscard]] bool is_in_flight(RegisterIndex reg) const { return registers_[reg].mark.number > completed_; }
  void complete(std::uint32_t number);
  void serialize(Warp& warp, RegisterIndex reg, Mask lanes);
  void check_read(Warp& warp, RegisterIndex reg, Mask lanes) const;
  void check_operands(Warp& warp);
  void check_fence(Warp& warp, std::span<const RegisterIndex> registers);
  [[nodiscard]] std::string describe(Warp& warp, unsigned lane, std::uint32_t step, std::string_view did,
                                     const Mark& wgmma) const;

  std::vector<Register> registers_;
  std::vector<Operand> operands_;
  std::uint32_t issued_ = 0;  // This and the next three are numbers of wgmmas: the latest in each state.
  std::uint32_t issued_before_wait_ = 0;
  std::uint32_t committed_ = 0;
  std::uint32_t completed_ = 0;
  std::uint32_t fences_ = 0;
  bool has_fenced_since_wait_ = false;
  std::set<WgmmaLapse> warned_;
};

}  // namespace cubin::emulator
