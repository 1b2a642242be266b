// Which bits of a step's results depend on the unset bits of its sources. No instruction has a rule for this. The step
// runs several times, with different values in the unset bits, and the bits of its results that vary are unset. So
// masking, shifting, selecting, packing and multiplying by an integer 0 all come out exactly, while a float times 0
// stays unset, since one of the values is a NaN.
//
// A few trials cannot vary every bit that arithmetic could change, so Step::spread widens what did vary.
#pragma once

#include "emulator/program.hpp"
#include "emulator/unset/registers.hpp"

namespace cubin::emulator {

/// The bits of a word that are unset if these are.
std::uint32_t widened(Spread spread, std::uint32_t bits);

class Trials {
 public:
  /// Runs `handler` for the lanes, and returns the unset bits of each of the step's results. The handler must depend
  /// on nothing but its registers. The span is valid until the next call.
  std::span<const VectorRegister> run(Warp& warp, const Step& step, Handler handler, Mask lanes, UnsetRegisters& unset);

 private:
  struct Source {
    RegisterIndex reg;
    VectorRegister value;
    VectorRegister unset;
  };

  /// The lanes whose results are all unset, whatever the trials would show.
  [[nodiscard]] Mask hopeless_lanes(const Step& step) const;
  void run_trials(Warp& warp, const Step& step, Handler handler, Mask lanes);
  void note_results(Warp& warp, const Step& step);

  // These are members only so that their memory is reused.
  std::vector<Source> sources_;
  std::vector<VectorRegister> ones_;  // For each result, the bits that were 1 in some trial.
  std::vector<VectorRegister> zeros_;
};

}  // namespace cubin::emulator
